version: 2
project_name: farm
builds:
  - &farm
    id: farm
    binary: farm
    main: .
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
  - <<: *farm
    id: farm-fleet
    binary: farm-fleet
    main: ./cmd/farm-fleet
archives:
  - files: [LICENSE, README.md, README.zh.md, CHANGELOG.md, docs/*, .farm.example/*]
changelog:
  disable: true
