cmake_minimum_required(VERSION 3.20)
project(gr-abrnet LANGUAGES NONE)

find_program(GNURADIO_CONFIG_INFO gnuradio-config-info)
if(GNURADIO_CONFIG_INFO)
    # GNU Radio's own Python stands beside it, and need not be the first on the path.
    cmake_path(GET GNURADIO_CONFIG_INFO PARENT_PATH gnuradio_bin)
    find_program(Python_EXECUTABLE python3 HINTS "${gnuradio_bin}")
    # Its bindings load in no other version of Python, so blocks built for one would be of no use.
    set(print_version "import sys; print(sys.implementation.cache_tag)")
    execute_process(COMMAND "${gnuradio_bin}/python3" -E -c "import pmt; ${print_version}" OUTPUT_VARIABLE theirs ERROR_QUIET)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c "${print_version}" OUTPUT_VARIABLE ours)
    if(NOT theirs OR theirs STREQUAL ours)
        set(has_gnuradio ON)
    endif()
endif()
option(ENABLE_BLOCKS "Build the GNU Radio blocks, not only the library and the command line" ${has_gnuradio})
message(STATUS "GNU Radio blocks: ${ENABLE_BLOCKS}")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

if(ENABLE_BLOCKS)
    enable_language(CXX)
    set(ENABLE_PYTHON OFF) # or GNU Radio's package would replace the Python that pip builds for
    find_package(Gnuradio 3.10 REQUIRED)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
    find_package(pybind11 CONFIG REQUIRED)
else()
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
endif()

if(SKBUILD)
    set(GR_PYTHON_DIR .)
    set(data_dir "${SKBUILD_DATA_DIR}/share")
else()
    set(data_dir share)
    if(NOT GR_PYTHON_DIR)
        execute_process(
            COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/cmake/python_dir.py" "${CMAKE_INSTALL_PREFIX}"
            OUTPUT_VARIABLE GR_PYTHON_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    endif()
    configure_file(cmake/abrnet.in abrnet @ONLY)
    install(PROGRAMS "${PROJECT_BINARY_DIR}/abrnet" DESTINATION bin)
    cmake_path(ABSOLUTE_PATH GR_PYTHON_DIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE python_dir)
    # The folders go too: with only Python's caches left in them, they would still import.
    add_custom_target(
        uninstall
        COMMAND xargs -d "\\n" rm -f < install_manifest.txt
        COMMAND rm -rf "${python_dir}/abrnet" "${python_dir}/abrnet_cli" "${python_dir}/gnuradio/abrnet"
        VERBATIM)
    enable_testing()
    add_subdirectory(tests)
endif()

if(ENABLE_BLOCKS)
    add_subdirectory(lib)
    install(DIRECTORY grc/ DESTINATION "${data_dir}/gnuradio/grc/blocks" FILES_MATCHING PATTERN "*.yml")
    install(DIRECTORY examples/ DESTINATION "${data_dir}/gnuradio/examples/abrnet" OPTIONAL PATTERN __pycache__ EXCLUDE)
endif()
add_subdirectory(python)
