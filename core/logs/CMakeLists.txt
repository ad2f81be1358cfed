add_library(layerscope_logs STATIC
    findings.cpp
    json_line.cpp
    line_splitter.cpp
    log_parser.cpp
    log_reader.cpp
    memory_column.cpp
    quantity.cpp
    series_builder.cpp
    table_log.cpp
    text_log.cpp)
target_link_libraries(layerscope_logs PUBLIC layerscope_model PRIVATE fmt::fmt)
