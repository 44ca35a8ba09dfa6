version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - noctx
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      # Imports point one way. Each rule lists what a folder may take from
      # reducer/internal; an entry that ends in $ leaves out the packages below it.
      rules:
        ir:
          list-mode: lax
          files: ["**/reducer/internal/ir/**", "!$test"]
          deny: &ours [{pkg: github.com/gpu-reduce/gpu-reduce, desc: see docs/architecture.md}]
        ptx:
          list-mode: lax
          files: ["**/reducer/internal/ptx/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx
        search:
          list-mode: lax
          files: ["**/reducer/internal/search/**", "!$test"]
          deny: *ours
        gpu:
          list-mode: lax
          files: ["**/reducer/internal/gpu/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
        prose:
          list-mode: lax
          files: ["**/reducer/internal/prose/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/quote
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
        source:
          list-mode: lax
          files: ["**/reducer/internal/source/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
        launch:
          list-mode: lax
          files: ["**/reducer/internal/launch/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
        failure:
          list-mode: lax
          files: ["**/reducer/internal/failure/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
        host:
          list-mode: lax
          files: ["**/reducer/internal/host/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/thread
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
        cases:
          list-mode: lax
          files: ["**/reducer/internal/cases/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
        emulator:
          list-mode: lax
          files: ["**/reducer/internal/emulator/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator
        trace:
          list-mode: lax
          files: ["**/reducer/internal/trace/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace
        analysis:
          list-mode: lax
          files: ["**/reducer/internal/analysis/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
        explain:
          list-mode: lax
          files: ["**/reducer/internal/explain/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis
        history:
          list-mode: lax
          files: ["**/reducer/internal/history/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/explain
        repro:
          list-mode: lax
          files: ["**/reducer/internal/repro/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/history
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace$
        report:
          list-mode: lax
          files: ["**/reducer/internal/report/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/look
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/explain
        backend:
          list-mode: lax
          files: ["**/reducer/internal/backend/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/backend
        task:
          list-mode: lax
          files: ["**/reducer/internal/task/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/search
        kernel:
          list-mode: lax
          files: ["**/reducer/internal/kernel/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/look
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/explain
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/search
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/task
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/backend$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/script
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/history
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel
        compiler:
          list-mode: lax
          files: ["**/reducer/internal/compiler/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/search
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/task
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/backend$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler
        record:
          list-mode: lax
          files: ["**/reducer/internal/record/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/launch
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/explain
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/history
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/record
        issue:
          list-mode: lax
          files: ["**/reducer/internal/issue/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/thread
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/host
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/task
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/backend$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/record$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/issue
        suite:
          list-mode: lax
          files: ["**/reducer/internal/suite/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/check
            - github.com/gpu-reduce/gpu-reduce/internal/look
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/source
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/ir
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/failure
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/prose
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/cases
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/explain
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/report
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/record$
            - github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper
        check:
          list-mode: lax
          files: ["**/internal/check/**", "**/internal/quote/**", "!$test"]
          deny: *ours
          allow:
            - github.com/gpu-reduce/gpu-reduce/internal/look
            - github.com/gpu-reduce/gpu-reduce/internal/quote
        thread:
          list-mode: lax
          files: ["**/internal/thread/**", "!$test"]
          deny: *ours
        reducer:
          list-mode: lax
          files: ["**/reducer/**", "!$test"]
          deny:
            - {pkg: github.com/gpu-reduce/gpu-reduce/runners, desc: see docs/architecture.md}
            - {pkg: github.com/gpu-reduce/gpu-reduce/bot, desc: see docs/architecture.md}
        runners:
          list-mode: lax
          files: ["**/runners/**", "!$test"]
          deny:
            - {pkg: github.com/gpu-reduce/gpu-reduce/bot, desc: see docs/architecture.md}
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
