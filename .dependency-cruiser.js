// Keeps import cycles out. It counts `import type` too, since a cycle of types ties files together for a reader.
export default {
  forbidden: [
    {
      name: 'no-import-cycle',
      comment: 'Move what these files share into one that imports none of them.',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
  ],
  options: { tsPreCompilationDeps: true, includeOnly: '^(src|lab|bench|scripts)/' },
};
