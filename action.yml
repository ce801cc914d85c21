name: Flash-sale judge
description: Flood a flash-sale server, prove whether it oversold or lost an order, and gate on its score.

inputs:
  target:
    description: The URLs of running nodes, separated by commas. Give this, app or reference.
    default: ""
  app:
    description: The folder of an entry, with its app.yml.
    default: ""
  reference:
    description: Set to true to judge the bundled server.
    default: "false"
  args:
    description: More flags for `judge run`, such as `--min-score 5000`. Quotes group words; nothing is expanded.
    default: ""
  out:
    description: The folder for the reports. By default, a new one among the runner's temporary files.
    default: ""
  install-stores:
    description: With app, install Redis and MariaDB through apt if they are missing.
    default: "true"

outputs:
  result:
    description: pass, fail or inconclusive, counting rules and gates, as the exit code does; error for any other exit code.
    value: ${{ steps.run.outputs.result }}
  verdict:
    description: pass, fail or inconclusive, counting rules alone; error if nothing was judged.
    value: ${{ steps.run.outputs.verdict }}
  score:
    description: The score; 0 if nothing was judged.
    value: ${{ steps.run.outputs.score }}
  folder:
    description: The folder that holds report.html, junit.xml and the other reports.
    value: ${{ steps.run.outputs.folder }}

runs:
  using: composite
  steps:
    # A Go that the job has chosen for its own code stays first in PATH.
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
