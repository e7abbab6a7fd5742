import { clamp, sum } from './numbers.ts';

export interface Claim {
  least: number;
  most: number;
  /** How much of the total one unit of its amount uses. */
  weight: number;
}

/** Max-min fairness: gives each claim the same amount, within its bounds, and as much as `total` allows. */
export function maxMinShares(claims: readonly Claim[], total: number): number[] {
  const spentAt = (amount: number): number =>
    sum(claims, ({ least, most, weight }) => weight * clamp(amount, least, most));
  let [low, high] = [0, Math.max(0, ...claims.map(({ most }) => most))];
  if (spentAt(high) <= total) low = high;
  for (let halving = 0; halving < 30 && low < high; halving++) {
    const middle = (low + high) / 2;
    if (spentAt(middle) <= total) low = middle;
    else high = middle;
  }
  return claims.map(({ least, most }) => clamp(low, least, most));
}
