# Linked into the Python extension: it has no other user, and so needs no place on the library path.
add_library(gnuradio-abrnet STATIC json_encoder.cc publisher.cc stream.cc subscriber.cc)
set_target_properties(gnuradio-abrnet PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_features(gnuradio-abrnet PUBLIC cxx_std_17)
target_include_directories(gnuradio-abrnet PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(gnuradio-abrnet PUBLIC gnuradio::gnuradio-runtime)
