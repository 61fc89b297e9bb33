# fish completion for cruller(1).

set -l in __fish_seen_subcommand_from

complete -c cruller -s h -l help -d 'Print help'
complete -c cruller -n __fish_use_subcommand -l version -d 'Print the version'
complete -c cruller -n __fish_use_subcommand -f -a doctor -d 'Check this machine and test its GPU'
complete -c cruller -n __fish_use_subcommand -f -a simulate -d 'Run a program on a simulated GPU'
complete -c cruller -n __fish_use_subcommand -f -a compile -d 'Compile and link OpenCL C'
complete -c cruller -n __fish_use_subcommand -f -a disassemble -d 'Print machine code as assembly'

complete -c cruller -n "$in doctor" -l timeout -x -d 'Seconds that each step may take'
complete -c cruller -n "$in simulate compile disassemble" -l gpu -x -a 'ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl'
complete -c cruller -n "$in simulate" -l icd -r -d 'Use another driver'
complete -c cruller -n "$in simulate" -l stats -r -d 'Append JSON for each launch'
complete -c cruller -n "$in simulate" -l no-execute -d 'Do not run kernels'
complete -c cruller -n "$in compile" -l options -x -d 'Build options'
complete -c cruller -n "$in compile" -l emit -x -a 'linked llvm mir asm' -d 'Print the program at this stage'
complete -c cruller -n "$in compile" -l kernels-dir -r -d 'Write machine code here'
complete -c cruller -n "$in compile disassemble" -s o -l output -r -d 'Write to this file'
complete -c cruller -n "$in disassemble" -l check -d 'Check the rules of the hardware'
