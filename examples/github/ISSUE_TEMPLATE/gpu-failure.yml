name: GPU failure
description: A kernel faults, hangs or gives a wrong result, or the compiler crashes on it.
# No needs-reduction here: that label counts only when someone with triage rights adds it.
labels: [bug]
body:
  - type: textarea
    id: what
    attributes:
      label: What happens
      description: The error as it was printed, which is the one that will be reduced, and what you expected.
    validations:
      required: true
  - type: textarea
    id: case
    attributes:
      label: The case
      description: |
        For a kernel, paste a whole program. Or run `gpu-reduce record -o case -- ./program` and `gpu-reduce pack case -o case.zip`, and attach `case.zip`.
        It holds the kernel's memory and source, so check that you may share those.

        For a compiler crash, attach the input or paste it in a code block, or attach the two files that clang names.
        Add `.txt` to a name that GitHub refuses.
    validations:
      required: true
  - type: textarea
    id: command
    attributes:
      label: The compiler's command
      description: Only for a crash whose input has no RUN line and no script.
      placeholder: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a input.ll
      render: shell
  - type: input
    id: machine
    attributes:
      label: Compiler version, GPU and driver
