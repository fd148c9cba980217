import { expect } from "@playwright/test";
import { FULL, test } from "./support.js";

for (const family of ["general", "tiled", "separable", "reduce"]) {
  test(`the browser compiles the ${family} family in every type and reduction`, async ({ plain }) => {
    const { kinds, messages } = await plain.evaluate(
      async ([family, step]) => {
        const { device } = (await pooling.createPooler({ backend: "gpu" })).gpu;
        const reductions = [
          { reduce: "max", clamp: [0, 6] },
          { reduce: "min", nan: "ignore", outputType: "f32" },
          { reduce: "max", indices: "windowColumnMajor" },
          { reduce: "min", indices: "tensor" },
          { reduce: "avg", nan: "ignore" },
          { reduce: "sum", outputType: "f32" },
          { reduce: "l2" },
          { reduce: "rms", divisor: "padded" },
          { reduce: { lp: 3 }, nan: "ignore" },
        ];
        const sliding = { window: family === "tiled" ? [3, 2] : [20, 40], padding: 1 };
        const shapes = [
          ["hardware", { ...sliding, stride: 1 }, [1, 2, 64, 4096]],
          ["software", { ...sliding, stride: [2, 3], dilation: 2, layout: "channelsLast" }, [1, 65, 99, 3]],
          ["hardware", family === "tiled" ? { window: 2 } : { window: { adaptive: [3, 7] } }, [1, 1, 3001, 3001]],
        ];
        const shaders = new Map();
        for (const dtype of ["f32", "f16", "bf16", "u8", "i8", "u16", "i16"]) {
          for (const [kind, window, shape] of shapes) {
            for (const reduction of reductions) {
              const [op, input] = [
                { ...window, ...reduction },
                { dtype, shape },
              ];
              const forward = pooling.Job.forward(op, input);
              const jobs = [forward];
              if (op.indices) jobs.push(pooling.Job.unpool(op, forward.output, shape));
              if (dtype.includes("f") && (op.indices || op.reduce === "avg"))
                jobs.push(pooling.Job.backward(op, input, forward.output));
              for (const { wgsl, name } of jobs.flatMap(
                (job) => pooling.createProgram(job, { class: kind, family }).dispatches,
              )) {
                shaders.set(wgsl, name.split("_").slice(0, 3).join(" "));
              }
            }
          }
        }
        const messages = [];
        for (const [code, kind] of [...shaders].filter((_, number) => number % step === 0)) {
          const info = await device.createShaderModule({ code }).getCompilationInfo();
          messages.push(
            ...info.messages.map(({ message, lineNum }) => `${kind}: ${message} in ${code.split("\n")[lineNum - 1]}`),
          );
        }
        return { kinds: [...new Set(shaders.values())], messages: messages.slice(0, 5) };
      },
      [family, FULL ? 1 : 7],
    );

    expect(messages).toEqual([]);
    for (const dtype of ["f32", "f16", "bf16", "u8", "i8", "u16", "i16"]) {
      for (const reduction of ["max", "min", "argmax", "argmin", "sum", "squares", "lp"]) {
        expect(kinds).toContain(`${family} ${reduction} ${dtype}`);
      }
      expect(kinds).toContain(`gather unpool ${dtype}`);
    }
  });

  test(`the ${family} family, tuned for hardware, agrees with the reference`, async ({ plain }) => {
    const results = await plain.evaluate(async (family) => {
      const reference = await pooling.createPooler({ backend: "reference" });
      const gpu = new pooling.GpuPooler((await pooling.createPooler({ backend: "gpu" })).gpu.device, {
        class: "hardware",
        family,
      });
      const op = {
        reduce: "max",
        window: family === "tiled" ? [3, 2] : [9, 37],
        stride: 1,
        padding: 1,
        indices: "plane",
      };
      const input = {
        data: Int16Array.from({ length: 2 * 21 * 50 }, (_, at) => ((at * 7919) % 211) - 99),
        shape: [1, 2, 21, 50],
      };
      const job = pooling.Job.forward(op, input);
      const { output, indices } = gpu.run(job, { input: gpu.upload(input) });
      const want = await reference.run(op, input);
      const got = [gpu.prepare(job).dispatches[0].family, [...(await output.read()).data], [...(await indices.read())]];
      return { got, want: [family, [...want.data], [...want.indices]] };
    }, family);
    expect(results.got).toEqual(results.want);
  });
}
