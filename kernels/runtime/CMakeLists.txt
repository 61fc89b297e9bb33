# The driver's own kernels, as one program binary for each family. A family without one does its transfers on the CPU.
set(directory ${CRULLER_PRIVATE_BUILD_DIR}/transfers)
set(binaries)
foreach(family ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl)
  add_custom_command(
    OUTPUT ${directory}/${family}.bin
    COMMAND ${CMAKE_COMMAND} -E make_directory ${directory}
    COMMAND ${CMAKE_COMMAND} -E env CRULLER_CACHE=0 $<TARGET_FILE:cruller> compile
            ${CMAKE_CURRENT_SOURCE_DIR}/transfers.cl --gpu ${family} --options=-cl-std=CL3.0 -o
            ${directory}/${family}.bin > ${family}.txt
    DEPENDS transfers.cl cruller cruller-compiler
    COMMENT "Compiling the transfer kernels for ${family}")
  list(APPEND binaries ${directory}/${family}.bin)
endforeach()
add_custom_target(cruller-transfers ALL DEPENDS ${binaries})
install(FILES ${binaries} DESTINATION ${CRULLER_PRIVATE_LIBDIR}/transfers)
