#include "src/runtime/event.h"

namespace cruller::runtime {

std::string_view command_name(cl_command_type type) {
  switch (type) {
    case CL_COMMAND_READ_BUFFER: return "read buffer";
    case CL_COMMAND_WRITE_BUFFER: return "write buffer";
    case CL_COMMAND_COPY_BUFFER: return "copy buffer";
    case CL_COMMAND_FILL_BUFFER: return "fill buffer";
    case CL_COMMAND_MAP_BUFFER: return "map buffer";
    case CL_COMMAND_READ_BUFFER_RECT: return "read rectangle";
    case CL_COMMAND_WRITE_BUFFER_RECT: return "write rectangle";
    case CL_COMMAND_COPY_BUFFER_RECT: return "copy rectangle";
    case CL_COMMAND_READ_IMAGE: return "read image";
    case CL_COMMAND_WRITE_IMAGE: return "write image";
    case CL_COMMAND_COPY_IMAGE: return "copy image";
    case CL_COMMAND_FILL_IMAGE: return "fill image";
    case CL_COMMAND_MAP_IMAGE: return "map image";
    case CL_COMMAND_COPY_IMAGE_TO_BUFFER: return "copy image to buffer";
    case CL_COMMAND_COPY_BUFFER_TO_IMAGE: return "copy buffer to image";
    case CL_COMMAND_UNMAP_MEM_OBJECT: return "unmap";
    case CL_COMMAND_SVM_FREE: return "free SVM";
    case CL_COMMAND_SVM_MEMCPY: return "copy SVM";
    case CL_COMMAND_SVM_MEMFILL: return "fill SVM";
    default: return "command";
  }
}

}  // namespace cruller::runtime
