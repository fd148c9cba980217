// Each kernel family, planned as for a real GPU and compared with the CPU back end.

import { asFilter, createProgram, type Family, GpuPooler, Job, type Pool, type Target } from "wgpu-pooling";
import { EXACT, expectClose, expectIndices, type GpuType, noise, type Tolerance } from "./elements.js";
import { compiled, type Step } from "./steps.js";

/** The documented bounds for the result's type. Each of the two back ends may be off by its own. */
function toleranceOf({ reduce }: Pool, dtype: string): Tolerance {
  const picksATap = ["max", "min", "median", "mode", "tophat"].includes(String(reduce));
  const unit = { f32: 2 ** -23, f16: 2 ** -10, bf16: 2 ** -7 }[dtype];
  if (picksATap || !unit) return EXACT;
  return { abs: 0, rel: 2 * ((reduce === "std" ? 1e-4 : 1e-5) + unit) };
}

function describe(
  { reduce, window, footprint, indices, layout }: Pool,
  dtype: string,
  shape: readonly number[],
): string {
  const reach = typeof window === "number" ? `${window}×${window}` : Array.isArray(window) ? window.join("×") : window;
  const last = layout === "channelsLast" ? ", channels last" : "";
  return `${reach} ${footprint ? `${footprint} ` : ""}${indices ? "arg" : ""}${reduce} of ${dtype} [${shape.join(", ")}]${last}`;
}

function check(group: string, op: Pool, dtype: GpuType, shape: readonly number[], target: Target): Step {
  return {
    group,
    name: describe(op, dtype, shape),
    async run({ pooler, cpu, note, hold }) {
      const [gpu, input] = [new GpuPooler(pooler.gpu.device, { class: "hardware", ...target }), noise(dtype, shape)];
      const job = Job.forward(op, input);
      note(createProgram(job, gpu.target).dispatches.map(({ name }) => name));
      await compiled(gpu.prepareAsync(job));
      const { output, indices } = gpu.run(job, { input: hold(gpu.upload(input)) });
      const want = await cpu.run(op, input);
      expectClose(await hold(output).read(), want, toleranceOf(op, want.dtype));
      if (want.indices) expectIndices(indices && (await hold(indices).read()), want.indices);
    },
  };
}

/** Both the kernels of a large job and those of a small one. */
const sized = (family: Family | undefined, number: number): Target => ({ family, width: number % 2 ? undefined : 0 });
const LAST = { layout: "channelsLast" } as const;

/** One of NVIDIA's compilers has crashed on tiled kernels that write 16-bit rows whose length isn't a multiple of 4. */
const RISKY: readonly [Pool, GpuType, number[]][] = [
  [{ reduce: "max", window: 3, stride: 1, padding: 1 }, "u16", [1, 2, 33, 61]],
  [{ reduce: "avg", window: 2 }, "f16", [1, 3, 30, 54]],
  [{ reduce: "avg", window: 3, stride: 2 }, "i16", [1, 2, 31, 71]],
  [{ reduce: "max", window: 2, ...LAST }, "bf16", [1, 20, 26, 3]],
  [{ reduce: "min", window: 3, stride: 2, padding: 1, indices: "plane" }, "f16", [2, 2, 25, 49]],
];

const WINDOWS: Record<Family, Omit<Pool, "reduce">> = {
  tiled: { window: 3, stride: 2, padding: 1 },
  separable: { window: [9, 21], stride: 1, padding: "same" },
  reduce: { window: "global" },
  general: { window: [3, 4], stride: [2, 3], dilation: 2, padding: 1 },
};

const REDUCTIONS: readonly [Pool, GpuType, number[]][] = [
  [{ reduce: "max", indices: "plane" }, "f32", [2, 3, 37, 70]],
  [{ reduce: "avg", ...LAST }, "u8", [1, 41, 53, 3]],
  [{ reduce: "l2", ...LAST }, "f16", [1, 30, 33, 8]],
  [{ reduce: "min" }, "i8", [1, 4, 40, 64]],
];

const OTHERS: readonly [Pool, GpuType, number[]][] = [
  [{ reduce: "median", window: 3, ...LAST }, "u8", [1, 33, 47, 3]],
  [{ reduce: "median", window: 7 }, "f32", [1, 1, 40, 52]],
  [{ reduce: "median", window: 17 }, "u8", [1, 1, 48, 60]],
  [{ reduce: "mode", window: 3 }, "u8", [1, 1, 30, 45]],
  [{ reduce: "std", window: 9 }, "f32", [1, 2, 35, 44]],
  [{ reduce: "tophat", window: 7, footprint: "disc" }, "u16", [1, 1, 42, 50]],
];

export function kernelSteps(): Step[] {
  const families = Object.entries(WINDOWS).flatMap(([family, window]) =>
    REDUCTIONS.map(([op, ...tensor], number) =>
      check(`the ${family} family`, { ...op, ...window }, ...tensor, sized(family as Family, number)),
    ),
  );
  return [
    ...RISKY.map((job, number) => check("risky 16-bit kernels", ...job, sized("tiled", number))),
    ...families,
    ...OTHERS.map(([op, ...tensor], number) =>
      check("medians, spreads and footprints", asFilter(op), ...tensor, sized(undefined, number)),
    ),
  ];
}
