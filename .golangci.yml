version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    gocritic:
      disabled-checks: [appendAssign, mapKey] # they flag reused buffers and test inputs
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: error-return
        - name: error-naming
        - name: exported
          arguments: [disableStutteringCheck]
        - name: file-length-limit
          arguments:
            - max: 400
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # Data flows one way: dataset -> scenario -> history -> checker -> report.
    # Tests may cross these lines.
    depguard:
      rules:
        scenario:
          files: ["${base-path}/scenario/**", "!$test"]
          deny:
            - { pkg: flashjudge/checker, desc: scenarios act and the checker decides }
            - { pkg: flashjudge/report, desc: scenarios only write the history }
            - { pkg: flashjudge/reference, desc: a scenario knows a server only by its API }
        shared:
          files:
            - ${base-path}/*.go
            - ${base-path}/api/contest/**
            - ${base-path}/capacity/**
            - ${base-path}/history/**
            - ${base-path}/scenario/**
            - "!**/food/**"
            - "!**/seat/**"
            - "!$test"
          deny:
            - { pkg: flashjudge/api/food, desc: &driver shared code reaches an API only through its Driver }
            - { pkg: flashjudge/api/seat, desc: *driver }
        api-neutral:
          files: ["${base-path}/checker/**", "${base-path}/report/**", "!$test"]
          deny:
            - { pkg: flashjudge/api/contest, desc: &header endpoints and error codes come from the history's header }
            - { pkg: flashjudge/api/food, desc: *header }
            - { pkg: flashjudge/api/seat$, desc: *header }
        checker:
          files: ["${base-path}/checker/**", "!$test"]
          deny:
            - { pkg: os, desc: &pure the checker is a pure function of a history }
            - { pkg: io/fs, desc: *pure }
            - { pkg: io/ioutil, desc: *pure }
            - { pkg: net$, desc: *pure }
            - { pkg: net/http, desc: *pure }
            - { pkg: database, desc: *pure }
            - { pkg: log, desc: *pure }
            - { pkg: syscall, desc: *pure }
            - { pkg: flashjudge/engine, desc: *pure }
            - { pkg: flashjudge/internal/launcher, desc: *pure }
            - { pkg: flashjudge/scenario, desc: *pure }
            - { pkg: flashjudge/reference, desc: *pure }
            - { pkg: flashjudge/report, desc: *pure }
        reference:
          files: ["${base-path}/reference/**", "!$test"]
          list-mode: lax
          allow:
            - flashjudge/reference
            - flashjudge/dataset
            - flashjudge/examples
            - flashjudge/internal/redisurl
            - flashjudge/history$
            - flashjudge/api/contest
            - flashjudge/api/food
            - flashjudge/api/seat
          deny:
            - { pkg: flashjudge/, desc: "the reference shares only the API descriptions, examples, dataset and redisurl with the judge" }
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          deny:
            - { pkg: flashjudge/dataset, desc: &generic the engine knows only HTTP }
            - { pkg: flashjudge/api, desc: *generic }
            - { pkg: flashjudge/history, desc: *generic }
            - { pkg: flashjudge/scenario, desc: *generic }
            - { pkg: flashjudge/checker, desc: *generic }
            - { pkg: flashjudge/reference, desc: *generic }
            - { pkg: flashjudge/report, desc: *generic }
  exclusions:
    presets:
      - std-error-handling # Close, Flush, os.Remove and printing

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [flashjudge]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
