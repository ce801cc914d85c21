name: Flash-sale judge
description: Flood a flash-sale server, prove whether it oversold or lost an order, and gate on its score.

inputs:
  target:
    description: The URLs of running nodes, separated by commas. Set exactly one of target, app and reference.
    default: ""
  app:
    description: The folder of an app to build and start from its app.yml.
    default: ""
  reference:
    description: Set to true to judge the reference server.
    default: "false"
  args:
    description: More flags for `judge run`, such as `--min-score 5000`. Quotes group words; nothing is expanded.
    default: ""
  out:
    description: The folder for the reports. The default is a new temporary folder.
    default: ""
  install-stores:
    description: With app, install Redis and MariaDB through apt if they are missing.
    default: "true"

outputs:
  result:
    description: pass, fail or inconclusive, from the rules and the gates. It is error after a usage or setup error, or if the judge was killed.
    value: ${{ steps.run.outputs.result }}
  verdict:
    description: pass, fail or inconclusive, from the rules alone, so a missed gate leaves it pass. It is error if no report was written.
    value: ${{ steps.run.outputs.verdict }}
  score:
    description: The score, or 0 if no report was written.
    value: ${{ steps.run.outputs.score }}
  folder:
    description: The folder with report.html, junit.xml and the other reports, to upload as an artifact.
    value: ${{ steps.run.outputs.folder }}

runs:
  using: composite
  steps:
    # Install Go only if it is missing, so that the job keeps its own version.
    - id: go
      shell: bash
      run: command -v go || echo "missing=true" >>"$GITHUB_OUTPUT"
    - if: steps.go.outputs.missing == 'true'
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"
      env:
        INSTALL_STORES: ${{ inputs.app != '' && inputs.install-stores == 'true' }}
    - id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
      env:
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_APP: ${{ inputs.app }}
        INPUT_REFERENCE: ${{ inputs.reference }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
