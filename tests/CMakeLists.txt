# ctest installs into the build tree and runs the main job from there. The full suite is scripts/test.
set(stage "${CMAKE_CURRENT_BINARY_DIR}/stage")

# Installing a named component writes a manifest of its own, and so leaves the one that `make uninstall` reads.
add_test(NAME stage COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --component Unspecified)
set_tests_properties(stage PROPERTIES FIXTURES_SETUP staged ENVIRONMENT "DESTDIR=${stage}")

set(commands doctor)
if(ENABLE_BLOCKS)
    list(APPEND commands replay)
endif()
foreach(command IN LISTS commands)
    add_test(NAME ${command} COMMAND "${Python_EXECUTABLE}" -m abrnet_cli ${command})
    set_tests_properties(${command} PROPERTIES FIXTURES_REQUIRED staged
                                               ENVIRONMENT "PYTHONPATH=${stage}${python_dir}:$ENV{PYTHONPATH}")
endforeach()
