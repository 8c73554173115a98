version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, lll, nolintlint, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    errcheck:
      # Files that were only read, and locks. Writes go through internal/output, which checks.
      exclude-functions:
        - (io.Closer).Close
        - (*github.com/allot-sched/allot/internal/table.Reader).Close
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
