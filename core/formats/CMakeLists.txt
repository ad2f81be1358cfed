add_library(layerscope_formats STATIC
    archive.cpp
    export_graph.cpp
    exported_model.cpp
    exported_program.cpp
    input_guess.cpp
    pickle.cpp
    read_model.cpp
    saved_values.cpp
    script_code.cpp
    state_dict.cpp
    torchscript.cpp)
target_link_libraries(layerscope_formats PUBLIC layerscope_model
                                         PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libzip)
