version: 2
project_name: judge

builds:
  - main: ./cmd/judge
    binary: judge
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X flashjudge.releaseVersion=v{{ .Version }} -X flashjudge.buildCommit={{ .FullCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README*, CHANGELOG*, docs]

checksum:
  name_template: checksums.txt

release:
  draft: true
