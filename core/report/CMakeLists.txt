add_library(layerscope_report STATIC
    atomic_file.cpp
    columns.cpp
    csv.cpp
    history_table.cpp
    icicle.cpp
    json_report.cpp
    summary.cpp
    text_report.cpp)
target_link_libraries(layerscope_report PUBLIC layerscope_analysis PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
