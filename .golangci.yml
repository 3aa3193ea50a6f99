version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, intrange, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    misspell: {ignore-rules: [cancelled]}
  exclusions:
    presets: [std-error-handling]
    rules:
      # These tests were written against the first release, and show that its deprecated names still work.
      - {path: '^application/[a-z]+_test\.go', text: SA1019}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
