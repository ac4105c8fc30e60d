version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Output goes to a terminal or a buffer. What is closed unchecked was only read.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # The direction of imports, as docs/architecture.md gives it.
    depguard:
      rules:
        te:
          files: ["${base-path}/te/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/loomway/loomway/te]
        compute:
          files: ["${base-path}/compute/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/loomway/loomway/te, github.com/loomway/loomway/compute]
        pure:
          files: ["${base-path}/te/**", "${base-path}/compute/**", "!$test"]
          deny: [{pkg: os, desc: no disks}, {pkg: net$, desc: no sockets}]
        api:
          files: ["${base-path}/controller/api/**", "!$test"]
          list-mode: lax
          allow: [github.com/loomway/loomway/controller/api]
          deny: [{pkg: github.com/loomway/loomway, desc: the API is a leaf}]
        controller:
          files: ["${base-path}/controller/**", "${base-path}/apps/**", "!$test"]
          list-mode: lax
          allow: [github.com/loomway/loomway/te, github.com/loomway/loomway/compute, github.com/loomway/loomway/controller]
          deny: [{pkg: github.com/loomway/loomway, desc: cmd plugs apps and drivers in}]
        southbound:
          files: ["${base-path}/southbound/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/loomway/loomway/te
            - github.com/loomway/loomway/compute
            - github.com/loomway/loomway/controller/api
            - github.com/loomway/loomway/southbound
          deny: [{pkg: github.com/loomway/loomway, desc: southbound knows only the pure packages and the API}]
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer ([\w.]+\.Close|os\.Remove)\('

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/loomway/loomway]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
