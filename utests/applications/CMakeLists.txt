cruller_pytest(clinfo test_clinfo.py GPU skl)
cruller_pytest(clblast_quick test_clblast.py::test_routine[dot] GPU skl)
cruller_pytest(ffmpeg_quick test_ffmpeg.py::test_tone_mapping_between_va_api_surfaces_needs_no_copy GPU skl)
cruller_pytest(pyopencl test_pyopencl.py GPU skl)

foreach(application clfft darktable gegl other_drivers viennacl)
  cruller_pytest(${application} test_${application}.py FULL GPU skl)
endforeach()

foreach(gpu skl hsw glk)
  foreach(application clblast ffmpeg opencv)
    cruller_pytest(${application}_${gpu} test_${application}.py FULL GPU ${gpu})
  endforeach()
endforeach()

# These size their work by the GPU, so they get each family's smallest.
cruller_pytest(clpeak test_clpeak.py FULL GPU 0x1902)
cruller_pytest(hashcat_skl test_hashcat.py FULL GPU 0x1902)
cruller_pytest(hashcat_hsw test_hashcat.py::test_password_is_found[md5] FULL GPU 0x0402)
cruller_pytest(hashcat_glk test_hashcat.py::test_password_is_found[md5] FULL GPU 0x3185)
