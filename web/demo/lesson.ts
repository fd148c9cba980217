// The first view: a few numbers that can be edited, and a window that steps across them and fills the output.

import { decimal, total } from "./arithmetic.js";
import { control, controls, isDefault, isOfLesson, setQuietly } from "./form.js";
import { create, element, reasonOf, say } from "./page.js";
import { poolerFor } from "./poolers.js";

const SIDE = 4;
const STEP_MILLISECONDS = 1400;

const cells = Array.from({ length: SIDE * SIDE }, (_, at) => {
  const ariaLabel = `Row ${Math.floor(at / SIDE) + 1}, column ${(at % SIDE) + 1}`;
  return create("input", { type: "number", min: "-99", max: "99", required: true, ariaLabel });
});
const choice = (name: string): string => control(`lesson-${name}`).value;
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
  // The boxes stay while their number does, so that one which has the focus keeps it.
  if (output.children.length !== steps) output.replaceChildren(...Array.from(data, (_, at) => outputBox(at)));
  for (const [at, box] of Array.from(output.children).entries()) {
    const text = at <= step ? decimal(data[at] ?? 0) : "";
    Object.assign(box, { textContent: text, ariaLabel: `Stop ${at + 1}${text && `: ${text}`}` });
    box.classList.toggle("under-window", at === step);
    box.classList.toggle("long", text.length > 5);
  }
  const taps = [...numbers].filter((_, at) => isTap(at));
  const outcome = {
    max: `The largest is ${data[step]}`,
    min: `The smallest is ${data[step]}`,
    avg: `They add up to ${total(taps)}, and ${total(taps)} ÷ ${taps.length} = ${decimal(total(taps) / taps.length)}`,
  }[op.reduce];
  const next = step + 1 < steps ? "" : " That fills the output.";
  say("lesson-words", `Stop ${step + 1} of ${steps}. The window's taps are ${taps.join(", ")}. ${outcome}.${next}`);
}

function outputBox(at: number): HTMLElement {
  const box = create("button", { type: "button" });
  for (const type of ["pointermove", "click"]) {
    box.addEventListener(type, () => {
      play(false);
      if (at !== step) goTo(at);
    });
  }
  return box;
}

function goTo(wanted: number): void {
  step = wanted % steps;
  showStep().catch((error: unknown) => say("lesson-words", reasonOf(error)));
}

function play(isPlaying: boolean): void {
  clearInterval(timer);
  timer = isPlaying
    ? window.setInterval(() => (step + 1 < steps ? goTo(step + 1) : play(false)), STEP_MILLISECONDS)
    : undefined;
  say("lesson-play", isPlaying ? "Pause" : "Play");
}

/** Takes the numbers and the choices that the address has put in the form. */
export function readLesson(): void {
  for (const [at, value] of choice("numbers").split(",").entries()) Object.assign(cells[at] ?? {}, { value });
  goTo(step);
}

/** It is open unless the address is a link to something else. */
export function startLesson(): void {
  const linked = controls.filter(({ name }) => !isDefault(name));
  element("lesson", HTMLDetailsElement).open = linked.length === 0 || linked.some(({ name }) => isOfLesson(name));
  element("lesson-input", HTMLElement).append(...cells);
  element("lesson", HTMLDetailsElement).addEventListener("input", ({ target }) => {
    if (cells.every(({ validity }) => validity.valid))
      setQuietly("lesson-numbers", cells.map(({ valueAsNumber }) => valueAsNumber).join(","));
    goTo(target instanceof HTMLSelectElement ? 0 : step);
  });
  element("lesson-step", HTMLButtonElement).addEventListener("click", () => {
    play(false);
    goTo(step + 1);
  });
  element("lesson-play", HTMLButtonElement).addEventListener("click", () => {
    play(timer === undefined);
    if (timer !== undefined) goTo(step + 1);
  });
}
