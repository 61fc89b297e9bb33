# bash completion for cruller(1).

_cruller() {
  local current=$2 previous=$3 words index
  # bash splits --gpu=skl into three words.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  for ((index = 2; index < COMP_CWORD; ++index)); do
    [[ ${COMP_WORDS[1]} == simulate && ${COMP_WORDS[index]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
    return
  done

  if ((COMP_CWORD == 1)); then
    words="doctor simulate compile disassemble --help --version"
  elif [[ $previous == --gpu ]]; then
    words="ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl"
  elif [[ $previous == --emit ]]; then
    words="linked llvm mir asm"
  elif [[ $current == -* ]]; then
    case ${COMP_WORDS[1]} in
      doctor) words="--help --timeout" ;;
      simulate) words="--help --gpu --icd --stats --no-execute --" ;;
      compile) words="--help --gpu --options --output --emit --kernels-dir" ;;
      disassemble) words="--help --gpu --check --output" ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$current")
}

complete -o default -F _cruller cruller
