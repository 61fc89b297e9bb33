cruller_pytest(witness_images ../kernels/test_images.py GPU skl WITNESS)
cruller_pytest(witness_images_bdw ../kernels/test_images.py FULL GPU bdw WITNESS)
cruller_pytest(witness_images_icl ../kernels/test_images.py FULL GPU icl WITNESS)

cruller_pytest(images . GPU skl)
cruller_pytest(image_kernels ../kernels/test_images.py GPU skl)
foreach(gpu ivb hsw bdw chv glk icl)
  cruller_pytest(image_kernels_${gpu} ../kernels/test_images.py FULL GPU ${gpu})
endforeach()
