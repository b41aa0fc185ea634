version: "2"
run:
  timeout: 20m
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        model:
          files: ["**/model/*.go", "**/model/**/*.go", "!$test"]
          list-mode: lax
          allow: [evenkeel/model]
          deny: [{pkg: evenkeel/, desc: model imports nothing else of the project}]
        goals:
          files: ["**/goals/*.go", "**/goals/**/*.go", "!$test"]
          list-mode: lax
          allow: [evenkeel/model, evenkeel/goals]
          deny: [{pkg: evenkeel/, desc: goals imports only model}]
        executor:
          files: ["**/executor/*.go", "**/executor/**/*.go", "!$test"]
          list-mode: lax
          allow: [evenkeel/model, evenkeel/executor]
          deny: [{pkg: evenkeel/, desc: executor imports only model}]
        broker:
          files: ["**/broker/**/*.go", "!$test"]
          list-mode: lax
          allow: [evenkeel/model, evenkeel/proto, evenkeel/broker, evenkeel/internal/text]
          deny: [{pkg: evenkeel/, desc: broker imports only model and proto}]
        proto:
          files: ["**/proto/**/*.go", "!$test"]
          list-mode: lax
          allow: [evenkeel/model, evenkeel/proto]
          deny: [{pkg: evenkeel/, desc: proto imports only model}]
formatters:
  enable: [gofmt]
