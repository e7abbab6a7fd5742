// Jest's environment for Node, with the built-ins bound as constants. A sandbox's globals are otherwise each looked up
// through a call out of V8, which makes code that mostly computes markedly slower.
import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

// Not JSON, to which the CloudEvents SDK assigns.
const BUILT_INS = `Array, Boolean, Buffer, Error, Float64Array, Int32Array, Map, Math, Number, Object, Promise, Reflect,
  Set, String, Symbol, Uint8Array, Uint32Array, WeakMap`;

export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
  }
}
