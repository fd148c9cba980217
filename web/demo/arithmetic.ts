// How a window's numbers give its result, in words that a reader can check.

import type { Settings } from "./settings.js";

export function total(numbers: readonly number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** Two decimals, cut and not rounded, so that 2.499 never reads as a half. */
export function decimal(number: number): string {
  const cut = Math.trunc(number * 100 + Math.sign(number) * 1e-9) / 100;
  return Math.abs(cut - number) < 1e-9 ? String(cut) : `${cut.toFixed(2)}…`;
}

/** `numbers` are the taps inside the input, and `value` is the byte that they gave. */
export function working(
  reduce: Settings["op"]["reduce"],
  numbers: readonly number[],
  divisor: number,
  value: number,
): string {
  const count = numbers.length;
  if (count === 0) return "Its window has no tap inside the input.";
  const its = count === 1 ? "its one number" : `its ${count} numbers`;
  const [sum, squares] = [total(numbers), total(numbers.map((number) => number ** 2))];
  const stored = (exact: number): string => {
    if (exact > 255) return `${decimal(exact)}, and a byte holds at most 255.`;
    return exact === value ? `${value}.` : `${decimal(exact)}, which rounds to ${value}.`;
  };
  const added = `The sum of ${its} is`;
  const squared = `The squares of ${its} add up to ${squares}.`;
  const mean = sum / count;
  const distances = total(numbers.map((number) => (number - mean) ** 2));
  const times = numbers.filter((number) => number === value).length;
  const tie = times > 1 ? ` ${times} of them tie, and the first of those wins, counting row by row.` : "";
  const lower = numbers.toSorted((a, b) => a - b)[count / 2 - 1];
  const middle =
    lower === undefined ? "" : ` An even count has two middle ones, here ${lower} and ${value}, and the upper is kept.`;
  return {
    max: `That is the largest of ${its}.${tie}`,
    min: `That is the smallest of ${its}.${tie}`,
    sum: `${added} ${stored(sum)}`,
    avg: `${added} ${sum}, and the divisor is ${divisor}. ${sum} ÷ ${divisor} = ${stored(sum / divisor)}`,
    l2: `${squared} √${squares} = ${stored(Math.sqrt(squares))}`,
    rms: `${squared} √(${squares} ÷ ${divisor}) = ${stored(Math.sqrt(squares / divisor))}`,
    std: `The mean of ${its} is ${decimal(mean)}, and their squared distances from it add up to ${decimal(distances)}. √(${decimal(distances)} ÷ ${count}) = ${stored(Math.sqrt(distances / count))}`,
    median: `Counted from the smallest, that is number ${(count >> 1) + 1} of ${its}.${middle}`,
    mode: `That is ${times} of ${its}. None is more common, and a tie goes to the smallest.`,
  }[reduce];
}
