#compdef cruller

local help='(- *)--help[print help]'
local gpu='--gpu=[the GPU]:GPU:(ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl)'
local curcontext=$curcontext state line

_arguments -C '(- *)--help[print help]' '(- *)--version[print the version]' '1:subcommand:((
  doctor\:"check this machine and test its GPU"
  simulate\:"run a program on a simulated GPU"
  compile\:"compile and link OpenCL C"
  disassemble\:"print machine code as assembly"))' '*::argument:->argument' && return

case $line[1] in
  doctor)
    _arguments $help '--timeout=[how long each step may take]:seconds' ;;
  simulate)
    _arguments -S $help $gpu '--icd=[use another driver]:ICD file:_files' \
      '--stats=[append JSON for each launch]:file:_files' '--no-execute[do not run kernels]' \
      '(-)1:command:_command_names -e' '*::argument:_normal' ;;
  compile)
    _arguments $help $gpu '--options=[build options]:options' {-o,--output=}'[write a program binary]:file:_files' \
      '--emit=[print the program]:stage:(linked llvm mir asm)' \
      '--kernels-dir=[write machine code here]:directory:_directories' '*:file:_files' ;;
  disassemble)
    _arguments $help $gpu '--check[check the rules of the hardware]' {-o,--output=}'[write raw code]:file:_files' \
      '*:file:_files' ;;
esac
