version: "2"
run:
  build-tags: [netns, hosts, browser, install, soak, upgrade, wine]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Nothing can be done about a failure to print, or to close what was only read.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gosec:
      excludes:
        - G115 # lengths and times are bounded where they enter
        - G204 # running programs, and
        - G304 # opening files, that the user names is the job
        - G702
        - G703
        - G404 # math/rand is used for jitter and benchmarks only
        - G104 # errcheck has this
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer '
      # Tests make executables and made-up secrets, and search their own scratch folders.
      - linters: [gosec]
        path: '_test\.go$|/e2etest/'
        text: 'G117|G122|G306'
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      shorten-comments: true
    goimports:
      local-prefixes: [creatura]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
