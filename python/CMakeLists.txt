set(packages abrnet abrnet_cli)
set(module_dir "${GR_PYTHON_DIR}/gnuradio/abrnet")

if(SKBUILD_STATE STREQUAL "editable")
    # The sources are imported where they lie, so the extension has to join them.
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/gr_abrnet.pth" "${CMAKE_CURRENT_SOURCE_DIR}\n")
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/gr_abrnet.pth" DESTINATION "${GR_PYTHON_DIR}")
    set(module_dir "${CMAKE_CURRENT_SOURCE_DIR}/gnuradio/abrnet")
else()
    if(ENABLE_BLOCKS)
        list(APPEND packages gnuradio)
    endif()
    install(DIRECTORY ${packages} DESTINATION "${GR_PYTHON_DIR}" REGEX "/(__pycache__|bindings)$|\\.so$" EXCLUDE)
endif()

if(ENABLE_BLOCKS)
    pybind11_add_module(abrnet_python NO_EXTRAS gnuradio/abrnet/bindings/python_bindings.cc
                        gnuradio/abrnet/bindings/convert.cc)
    target_link_libraries(abrnet_python PRIVATE gnuradio-abrnet)
    # conda-forge blanks pybind11's ABI tags in its GNU Radio, and types pass only between modules whose tags match.
    file(STRINGS "${Gnuradio_DIR}/GrPybind.cmake" blanks_abi_tags REGEX "PYBIND11_BUILD_ABI=\"\"")
    if(blanks_abi_tags)
        target_compile_definitions(abrnet_python PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
    endif()
    set_target_properties(abrnet_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS abrnet_python DESTINATION "${module_dir}")
endif()
