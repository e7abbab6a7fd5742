// Bandwidth from packet trains: datagrams sent back to back leave the narrowest hop spaced by its rate.
// A train takes a fraction of the bytes of a TCP transfer, which would spend its first megabyte on slow start.
import { quantile } from '../../model/estimators.ts';
import { udpWireBytes } from '../../model/wire-bytes.ts';
import { TokenBucket } from '../token-bucket.ts';
import { type Arrival, CAR_BYTES, MAX_TRAIN_CARS } from './socket.ts';

const FIRST_TRAIN_CARS = MAX_TRAIN_CARS / 8;
/** Trains double in length until their second half takes this long, which bounds the queue on a slow link. */
const LONG_ENOUGH_SECONDS = 0.02;
const SAMPLES = 3;
/** The most bytes that one measurement sends: three trains to find the length, and the samples. */
export const MEASUREMENT_BYTES = (7 * FIRST_TRAIN_CARS + SAMPLES * MAX_TRAIN_CARS) * CAR_BYTES;
const BURST_MEASUREMENTS = 3;
const DAY_SECONDS = 86_400;
const REFRESH_SECONDS = 3 * 3600;
const RETRY_SECONDS = 60;

export type SendTrain = (cars: number) => Promise<Arrival | undefined>;

/** The bandwidth to one peer, and when to measure it again. */
export class Bandwidth {
  bitsPerSecond: number | undefined;
  /** The mean traffic of measuring as the last measurement did, at the usual interval. */
  wireBytesPerSecond = 0;
  readonly #budget: TokenBucket;
  #last: { atSeconds: number; roundTripSeconds: number; answered: boolean } | undefined;

  constructor(bytesPerDay: number) {
    this.#budget = new TokenBucket(
      bytesPerDay > 0 ? BURST_MEASUREMENTS * MEASUREMENT_BYTES : 0,
      bytesPerDay / DAY_SECONDS,
    );
  }

  /**
   * Whether to measure now: periodically, or when the round trip has changed, which suggests a new route or congestion.
   */
  isDue(roundTripSeconds: number, nowSeconds: number): boolean {
    if (this.#budget.left(nowSeconds) < MEASUREMENT_BYTES) return false;
    if (!this.#last) return true;
    const change = Math.abs(roundTripSeconds - this.#last.roundTripSeconds);
    const moved = change > 0.01 && change > Math.min(roundTripSeconds, this.#last.roundTripSeconds) / 2;
    return moved || nowSeconds - this.#last.atSeconds > (this.#last.answered ? REFRESH_SECONDS : RETRY_SECONDS);
  }

  /** Measures the bandwidth; call it when `isDue`. If a train is lost, the old figure is kept. */
  async measure(send: SendTrain, roundTripSeconds: number, nowSeconds: number): Promise<void> {
    const rates: number[] = [];
    let cars = FIRST_TRAIN_CARS;
    let sentCars = 0;
    while (rates.length < SAMPLES && this.#budget.spend(cars * CAR_BYTES, nowSeconds)) {
      sentCars += cars;
      const arrival = await send(cars);
      if (!arrival) break;
      if (rates.length === 0 && arrival.seconds < LONG_ENOUGH_SECONDS && cars < MAX_TRAIN_CARS) cars *= 2;
      else rates.push((8 * arrival.bytes) / arrival.seconds);
    }
    const answered = rates.length === SAMPLES;
    if (answered) this.bitsPerSecond = quantile(rates, 0.5);
    this.wireBytesPerSecond = (sentCars * udpWireBytes(CAR_BYTES)) / REFRESH_SECONDS;
    this.#last = { atSeconds: nowSeconds, roundTripSeconds, answered };
  }
}
