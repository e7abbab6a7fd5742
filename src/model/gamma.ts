// The tail of the gamma distribution.

const PRECISION = 1e-12;
/** From this shape up the distribution is so nearly normal that the sums below would only be slow. */
const MOST_SHAPE = 400;

/** The chance that a gamma variable of scale 1 exceeds `x`: the regularised upper incomplete gamma function. */
export function gammaSurvival(shape: number, x: number): number {
  if (x <= 0) return 1;
  if (shape > MOST_SHAPE) return gammaSurvival(MOST_SHAPE, MOST_SHAPE + (x - shape) * Math.sqrt(MOST_SHAPE / shape));
  const density = Math.exp(shape * Math.log(x) - x - logGamma(shape));
  if (density === 0) return x < shape ? 1 : 0;
  return x < shape + 1 ? 1 - density * lowerSeries(shape, x) : density * upperFraction(shape, x);
}

/** Σ xⁿ / (a (a + 1) … (a + n)), which converges quickly below the mode. */
function lowerSeries(shape: number, x: number): number {
  let total = 0;
  for (let n = 1, term = 1 / shape; term > total * PRECISION; term *= x / (shape + n++)) total += term;
  return total;
}

/** Legendre's continued fraction, by the forward recurrence on its convergents, rescaled at each step. */
function upperFraction(shape: number, x: number): number {
  let value = 1 / (x + 1 - shape);
  let lastNumerator = 0;
  let lastDenominator = value;
  for (let n = 1, change = Infinity; change > PRECISION * value; n++) {
    const a = n * (shape - n);
    const b = x + 2 * n + 1 - shape;
    const denominator = b + a * lastDenominator;
    const next = (b * value + a * lastNumerator) / denominator;
    change = Math.abs(next - value);
    lastNumerator = value / denominator;
    lastDenominator = 1 / denominator;
    value = next;
  }
  return value;
}

/** Stirling's series, after Γ(z + 1) = z Γ(z) has raised the argument to where that is accurate. */
function logGamma(shape: number): number {
  let z = shape;
  let product = 1;
  while (z < 12) product *= z++;
  const correction = 1 / (12 * z) - 1 / (360 * z ** 3) + 1 / (1260 * z ** 5);
  return (z - 0.5) * Math.log(z) - z + 0.5 * Math.log(2 * Math.PI) + correction - Math.log(product);
}
