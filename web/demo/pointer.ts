// The pixel of the output that is explained. It follows the mouse until a click or a key holds it.

import { heldPixel, setQuietly } from "./form.js";
import { element } from "./page.js";

const output = element("output", HTMLCanvasElement);
const release = element("release", HTMLButtonElement);
const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** From 0 to 1 across and down, so that it outlasts a change of size. */
let spot = { across: 0.385, down: 0.35 };
/** A pixel from the address, which waits for the output that it is in. */
let linked: number[] | undefined;
let isHeld = false;

function cell(fraction: number, count: number): number {
  return Math.min(count - 1, Math.max(0, Math.floor(fraction * count)));
}

function moveTo([x = 0, y = 0]: readonly number[]): void {
  spot = { across: (x + 0.5) / output.width, down: (y + 0.5) / output.height };
}

/** Takes the pixel that the address or a preset has put in the form. */
export function readPixel(): void {
  linked = heldPixel();
  isHeld = linked !== undefined;
}

/** The pixel in the output as it is drawn now. The form is given it too, if it is held. */
export function settlePixel(): [x: number, y: number] {
  if (linked) moveTo(linked);
  linked = undefined;
  const pixel: [number, number] = [cell(spot.across, output.width), cell(spot.down, output.height)];
  setQuietly("pixel", isHeld ? pixel.join(",") : "");
  release.disabled = !isHeld;
  return pixel;
}

export function watchPointing(onMove: () => void): void {
  const point = ({ clientX, clientY, buttons, type, pointerType }: PointerEvent): void => {
    // A finger may be starting to scroll, so it counts only when it is lifted, which a scroll never is.
    const holds = pointerType === "mouse" ? buttons === 1 : type === "pointerup";
    if (!holds && (isHeld || buttons !== 0)) return;
    const box = output.getBoundingClientRect();
    spot = { across: (clientX - box.left) / box.width, down: (clientY - box.top) / box.height };
    isHeld ||= holds;
    onMove();
  };
  const letGo = (): void => {
    isHeld = false;
    onMove();
  };
  for (const type of ["pointermove", "pointerdown", "pointerup"] as const) output.addEventListener(type, point);
  element("skip", HTMLAnchorElement).addEventListener("click", (event) => {
    // Following the link would add a step to the history.
    event.preventDefault();
    output.focus();
  });
  release.addEventListener("click", letGo);
  output.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") letGo();
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const [[x, y], times] = [settlePixel(), event.shiftKey ? 10 : 1];
    moveTo([x + step[0] * times, y + step[1] * times]);
    isHeld = true;
    onMove();
  });
}
