// Asking for the camera. Nothing waits for the visitor's answer, and a refusal stands until they try again.

import { element } from "./page.js";

export const video = element("video", HTMLVideoElement);

type State =
  | { readonly kind: "asking" }
  | { readonly kind: "on"; readonly name: string }
  | { readonly kind: "failed"; readonly reason: string };

const REASONS: Record<string, string> = {
  NotAllowedError: "The camera wasn't allowed. Allow it in the browser's settings for this site, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera couldn't be started. Another program may be using it.",
};

let state: State | undefined;

/** What the camera is doing. It is asked for if it is off, and `onChange` is called when there is news. */
export function cameraState(onChange: () => void): State {
  if (state) return state;
  const asking: State = { kind: "asking" };
  state = asking;
  const report = (before: State, news: State): void => {
    if (state !== before) return;
    if (news.kind === "failed") closeCamera();
    state = news;
    onChange();
  };
  const start = async (): Promise<void> => {
    const stream = await navigator.mediaDevices.getUserMedia({ video: true });
    if (state !== asking) return stop(stream);
    video.srcObject = stream;
    await video.play();
    const [track] = stream.getVideoTracks();
    const on: State = { kind: "on", name: track?.label || "camera" };
    track?.addEventListener("ended", () => report(on, { kind: "failed", reason: "The camera has stopped." }));
    report(asking, on);
  };
  start().catch(({ name, message }: Error) => {
    const other = isSecureContext ? `The camera couldn't be opened: ${message}` : "The camera needs a page on HTTPS.";
    report(asking, { kind: "failed", reason: REASONS[name] ?? other });
  });
  return asking;
}

function stop(stream: MediaStream): void {
  for (const track of stream.getTracks()) track.stop();
}

export function closeCamera(): void {
  if (video.srcObject instanceof MediaStream) stop(video.srcObject);
  [video.srcObject, state] = [null, undefined];
}

/** The frame that is showing, as a PNG file. */
export async function still(): Promise<File> {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d")?.drawImage(video, 0, 0);
  return new File([await canvas.convertToBlob()], "camera frame.png", { type: "image/png" });
}
