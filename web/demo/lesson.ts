// The first view: a few numbers that can be edited, and a window that steps across them and fills the output.

import { decimal, total } from "./arithmetic.js";
import { element, say } from "./page.js";
import { poolerFor } from "./poolers.js";

const SIDE = 4;
const NUMBERS = [1, 3, 2, 0, 5, 4, 1, 1, 0, 2, 9, 6, 1, 1, 3, 8];
const STEP_MILLISECONDS = 1400;

const cells = NUMBERS.map((value, at) => {
  const ariaLabel = `Row ${Math.floor(at / SIDE) + 1}, column ${(at % SIDE) + 1}`;
  return Object.assign(document.createElement("input"), {
    type: "number",
    min: -99,
    max: 99,
    required: true,
    ariaLabel,
    value,
  });
});
const choice = (name: string): string => element(`lesson-${name}`, HTMLSelectElement).value;
let [step, steps] = [0, 1];
let timer: number | undefined;

async function showStep(): Promise<void> {
  const { pooler } = await poolerFor(undefined);
  const output = element("lesson-output", HTMLElement);
  if (cells.some(({ validity }) => !validity.valid)) {
    output.replaceChildren();
    for (const cell of cells) cell.classList.remove("under-window");
    return say("lesson-words", "Each box needs a whole number from -99 to 99.");
  }
  const op = {
    reduce: choice("reduce") as "max" | "min" | "avg",
    window: Number(choice("window")),
    stride: Number(choice("stride")),
  };
  const numbers = Float32Array.from(cells, ({ valueAsNumber }) => valueAsNumber);
  const { data, shape } = await pooler.run(op, { data: numbers, shape: [1, 1, SIDE, SIDE] });
  const columns = shape[3] ?? 1;
  [step, steps] = [Math.min(step, data.length - 1), data.length];

  const [left, top] = [(step % columns) * op.stride, Math.floor(step / columns) * op.stride];
  const within = (at: number, start: number): boolean => at >= start && at < start + op.window;
  const isTap = (at: number): boolean => within(at % SIDE, left) && within(Math.floor(at / SIDE), top);
  for (const [at, cell] of cells.entries()) cell.classList.toggle("under-window", isTap(at));
  output.style.setProperty("--columns", String(columns));
  output.replaceChildren(
    ...Array.from(data, (value, at) =>
      Object.assign(document.createElement("div"), {
        textContent: at <= step ? String(Number(value.toFixed(2))) : "",
        className: at === step ? "under-window" : "",
      }),
    ),
  );
  const taps = [...numbers].filter((_, at) => isTap(at));
  const outcome = {
    max: `The largest is ${data[step]}`,
    min: `The smallest is ${data[step]}`,
    avg: `They add up to ${total(taps)}, and ${total(taps)} ÷ ${taps.length} = ${decimal(total(taps) / taps.length)}`,
  }[op.reduce];
  const next = step + 1 < steps ? "" : " That fills the output.";
  say("lesson-words", `Stop ${step + 1} of ${steps}. The window's taps are ${taps.join(", ")}. ${outcome}.${next}`);
}

function goTo(wanted: number): void {
  step = wanted % steps;
  showStep().catch((error: Error) => say("lesson-words", `Pooling can't run: ${error.message}`));
}

function play(isPlaying: boolean): void {
  clearInterval(timer);
  timer = isPlaying
    ? window.setInterval(() => (step + 1 < steps ? goTo(step + 1) : play(false)), STEP_MILLISECONDS)
    : undefined;
  say("lesson-play", isPlaying ? "Pause" : "Play");
}

export function startLesson(): void {
  element("lesson-input", HTMLElement).append(...cells);
  element("lesson", HTMLDetailsElement).addEventListener("input", ({ target }) =>
    goTo(target instanceof HTMLSelectElement ? 0 : step),
  );
  element("lesson-step", HTMLButtonElement).addEventListener("click", () => {
    play(false);
    goTo(step + 1);
  });
  element("lesson-play", HTMLButtonElement).addEventListener("click", () => {
    play(timer === undefined);
    if (timer !== undefined) goTo(step + 1);
  });
  goTo(0);
}
