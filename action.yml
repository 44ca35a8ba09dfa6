name: gpu-reduce
description: Reduces the GPU failure or compiler crash in an issue, and checks the GPU code of a pull request without a GPU.
branding:
  icon: minimize-2
  color: blue

inputs:
  token:
    description: The token for comments, labels and the branch of cases.
    default: ${{ github.token }}
  program:
    description: A gpu-reduce that is installed on the runner. By default it is this version's release.
    default: ""
  install:
    description: "true, false or auto: whether to install the sandbox and the compilers that a job needs. auto does so on GitHub's own runners."
    default: auto

  check:
    description: The script that runs the project's tests, such as ctest. With it, pushes and pull requests are checked.
    default: ""
  build:
    description: The script that builds those tests. It builds the base of a pull request too.
    default: ""
  baseline:
    description: A file of known findings, from gpu-reduce check --update-baseline.
    default: ""
  check-options:
    description: More flags of gpu-reduce check, such as --strict.
    default: ""
  name:
    description: Tells the checks of one workflow apart. Each has its own comment and artifact.
    default: check
  working-directory:
    description: Where those scripts run.
    default: .

  budget:
    description: Time for a reduction that asks for no other.
    default: 10m
  max-budget:
    description: The most time that a reduction may ask for.
    default: 1h
  programs:
    description: "true, false or auto: whether to build and run the programs in issues, in the sandbox. auto does so on GitHub's own runners."
    default: auto
  toolchains:
    description: The versions of LLVM that are installed for a bisection. The last is the default.
    default: llvm-19,llvm-20,llvm-21,llvm-22
  branch:
    description: The branch that keeps reduced cases.
    default: gpu-reduce-cases
  build-toolchain:
    description: A script that fills $OUT/bin with the compilers of a checkout, to verify a pull request that fixes a compiler.
    default: ""
  build-kernels:
    description: A script that fills $OUT with the IR or PTX of a checkout's kernels, to verify a pull request that fixes a kernel.
    default: ""

outputs:
  outcome:
    description: What the bot made of the event, such as reduced, not-reduced, no-case, verified or ignored.
    value: ${{ steps.reduce.outputs.outcome || steps.asker.outputs.outcome }}
  case:
    description: The path of reduced.zip, if there is one.
    value: ${{ steps.reduce.outputs.case }}
  check:
    description: pass, fail or unknown, if there was a check.
    value: ${{ steps.reduce.outputs.check }}
  sarif:
    description: The path of the check's findings as SARIF.
    value: ${{ steps.reduce.outputs.sarif }}
  junit:
    description: The path of the same as JUnit XML.
    value: ${{ steps.reduce.outputs.junit }}

# The program reads the event's file itself, so no text of an issue passes through a shell.
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ inputs.program }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: exec "$GITHUB_ACTION_PATH/action/find"

    # A revision that has no release is built, once.
    - id: cache
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.find.outputs.program }}
        key: ${{ steps.find.outputs.key }}
    - id: asker
      if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$GITHUB_ACTION_PATH/action/who-asked"
    - if: steps.asker.outputs.build == 'true'
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - if: steps.asker.outputs.build == 'true'
      shell: bash
      env:
        PROGRAM: ${{ steps.find.outputs.program }}
      run: go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$PROGRAM" ./cmd/gpu-reduce
    - if: steps.asker.outputs.build == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.find.outputs.program }}
        key: ${{ steps.find.outputs.key }}

    - id: reduce
      if: steps.asker.outputs.build != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ steps.find.outputs.program }}
        INSTALL: ${{ inputs.install }}
        PROGRAMS: ${{ inputs.programs }}
        GPU_REDUCE_BUDGET: ${{ inputs.budget }}
        GPU_REDUCE_MAX_BUDGET: ${{ inputs.max-budget }}
        GPU_REDUCE_INSTALL_TOOLCHAIN: ${{ inputs.toolchains }}
        GPU_REDUCE_BRANCH: ${{ inputs.branch }}
        GPU_REDUCE_BUILD_TOOLCHAIN: ${{ inputs.build-toolchain }}
        GPU_REDUCE_BUILD_KERNELS: ${{ inputs.build-kernels }}
        GPU_REDUCE_CHECK: ${{ inputs.check }}
        GPU_REDUCE_BUILD: ${{ inputs.build }}
        GPU_REDUCE_BASELINE: ${{ inputs.baseline }}
        GPU_REDUCE_CHECK_OPTIONS: ${{ inputs.check-options }}
        GPU_REDUCE_CHECK_NAME: ${{ inputs.name }}
      run: exec "$GITHUB_ACTION_PATH/action/run"

    - if: always() && steps.reduce.outputs.case != ''
      uses: actions/upload-artifact@v6
      with:
        name: reduced
        path: ${{ steps.reduce.outputs.case }}
    - if: always() && steps.reduce.outputs.results != ''
      uses: actions/upload-artifact@v6
      with:
        name: gpu-reduce-${{ inputs.name }}
        path: ${{ steps.reduce.outputs.results }}
        overwrite: true
