// Opens each back end once.

import { type Backend, createPooler, type Pooler, PoolingError } from "wgpu-pooling";

export interface Opened {
  readonly pooler: Pooler;
  /** The device, and why it is that one. */
  readonly description: string;
  /** Whether it stands in for a GPU that was asked for. */
  readonly isStandIn: boolean;
}

const opened = new Map<Backend | undefined, Promise<Opened>>();

async function open(backend: Backend | undefined): Promise<Opened> {
  try {
    const pooler = await createPooler({ backend });
    const description = backend ? pooler.deviceName : `${pooler.deviceName}, because ${pooler.reason}`;
    return { pooler, description, isStandIn: false };
  } catch (error) {
    if (backend === "gpu" && error instanceof PoolingError && error.code === "noAdapter")
      return { ...(await poolerFor(undefined)), isStandIn: true };
    opened.delete(backend);
    throw error;
  }
}

export function poolerFor(backend: Backend | undefined): Promise<Opened> {
  const pooler = opened.get(backend) ?? open(backend);
  opened.set(backend, pooler);
  return pooler;
}
