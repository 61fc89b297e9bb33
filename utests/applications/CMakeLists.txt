foreach(gpu skl hsw glk)
  cruller_pytest(ffmpeg_${gpu} test_ffmpeg.py FULL GPU ${gpu})
endforeach()
cruller_pytest(ffmpeg_quick test_ffmpeg.py::test_tone_mapping_between_va_api_surfaces_needs_no_copy GPU skl)
