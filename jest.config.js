const typescript = {
  testEnvironment: '<rootDir>/test/support/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }] },
};

export default {
  // It only ends a hang: each wait has a shorter limit of its own, and a test of many steps is slow on a busy machine.
  testTimeout: 300_000,
  // The tests with real parts spend most of their time waiting, so three at once suit even two cores.
  maxWorkers: 3,
  projects: [
    {
      ...typescript,
      displayName: 'unit',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: ['<rootDir>/test/(process|integration|e2e)/'],
    },
    { ...typescript, displayName: 'process', testMatch: ['<rootDir>/test/process/**/*.test.ts'] },
    {
      ...typescript,
      displayName: 'integration',
      testMatch: ['<rootDir>/test/integration/**/*.test.ts'],
      // Emulation is too slow for every run. `npm run test:arm64` sets this.
      testPathIgnorePatterns: process.env.HEADWATER_TEST_ARM64 ? [] : ['/arm64\\.test\\.ts$'],
    },
    {
      ...typescript,
      displayName: 'e2e',
      testMatch: ['<rootDir>/test/e2e/**/*.test.ts'],
      setupFiles: ['<rootDir>/test/support/choose-lab.ts'],
    },
  ],
};
