version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      # Files that were only read, and locks. Writes go through internal/output, which checks.
      exclude-functions:
        - (io.Closer).Close
        - (*github.com/allot-sched/allot/internal/table.Reader).Close
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
