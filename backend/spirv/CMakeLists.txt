cruller_component(spirv . cruller_abi SPIRV-Tools-static)

set(CRULLER_SPIRV_TRANSLATOR /usr/bin/llvm-spirv-15 CACHE FILEPATH "Where Khronos's llvm-spirv is at run time")
target_compile_definitions(cruller_spirv PRIVATE CRULLER_SPIRV_TRANSLATOR="${CRULLER_SPIRV_TRANSLATOR}")
