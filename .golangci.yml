version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused
  default: standard
  enable:
    - bidichk # characters that make source read otherwise than it compiles
    - errorlint # comparisons that miss a wrapped error
    - gocheckcompilerdirectives # a mistyped //go: line, which the compiler ignores
    - makezero # append to a slice that was made with a length
    - nilnesserr # returning an error that is known to be nil instead of the one just checked
    - reassign # assignment to another package's variable
  settings:
    errorlint:
      errorf: false # %v is how an error's cause is kept from deciding the exit code
  exclusions:
    rules:
      - path: ^node/runner/cell/ # it compares the bare errors of system calls
        linters: [errorlint]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
