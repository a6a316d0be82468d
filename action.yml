name: regate
description: Gates ML models on what DataHub knows of their data, and comments on the pull request
branding: { icon: git-merge, color: purple }

inputs:
  models:
    description: Names or URNs, one to a line. With none, every model in the policy's scope is checked.
  from:
    description: DataHub metadata files to read in place of a server, one to a line.
  datahub-url:
    description: The address of GMS. Without it, DATAHUB_GMS_URL or the configuration file says.
  datahub-token:
    description: A DataHub access token.
  server:
    description: The address of a running watcher, to ask in place of DataHub. It goes by its own policy, waivers and overrides.
  server-token:
    description: The token of the watcher's API.
  state:
    description: A file from regate export, whose baselines, waivers and overrides take part.
  policy:
    description: A policy file, or the pack default or strict.
  config:
    description: A configuration file.
  fail-on:
    description: The lowest severity that blocks, in place of the policy's.
  comment:
    description: Whether to keep one comment on the pull request up to date. Needs the permission pull-requests write.
    default: 'true'
  github-token:
    description: The token to comment with.
    default: ${{ github.token }}

outputs:
  verdict:
    description: block, unknown, warn or pass. An override changes the exit code, and not this. Empty if no verdict was reached.
    value: ${{ steps.check.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - name: Build regate
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm run --silent setup
    - id: check
      name: Check
      shell: bash
      # Inputs go through variables, so that none is ever read as shell code.
      env:
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_DATAHUB_URL: ${{ inputs.datahub-url }}
        INPUT_DATAHUB_TOKEN: ${{ inputs.datahub-token }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SERVER_TOKEN: ${{ inputs.server-token }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
      run: node "$GITHUB_ACTION_PATH/dist/src/cli/github/action.js"
