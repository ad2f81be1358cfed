# Built without Qt too, for tests/gpu/check.
add_executable(gpu_replay replay.cpp)
target_link_libraries(gpu_replay PRIVATE layerscope_analysis fmt::fmt nlohmann_json::nlohmann_json)
add_executable(gpu_engine_request engine_request.cpp)
target_link_libraries(gpu_engine_request PRIVATE layerscope_analysis layerscope_formats nlohmann_json::nlohmann_json)
if(LAYERSCOPE_WORKER_ONLY)
    set(requests "${PROJECT_SOURCE_DIR}/core/jobs/python")
    target_sources(gpu_engine_request PRIVATE "${requests}/engine_plan.cpp" "${requests}/graph_json.cpp"
                                              "${requests}/request_json.cpp")
    return()
endif()
target_link_libraries(gpu_engine_request PRIVATE layerscope_jobs)

file(GLOB recordings CONFIGURE_DEPENDS ../data/gpu/*.jsonl.gz)
foreach(file IN LISTS recordings)
    cmake_path(GET file FILENAME name)
    add_test(NAME replay_${name} COMMAND sh -c [[gzip -dc "$0" | "$1"]] "${file}" $<TARGET_FILE:gpu_replay>)
endforeach()

add_test(NAME gpu_collector_on_test_device
         COMMAND sh -c [[TEST_DEVICE_LIBRARY=$2 "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" testdevice .]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/collector.py"
                 "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtest_device.so")

add_test(NAME gpu_hazards_on_cpu
         COMMAND sh -c [["${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" cpu]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/hazards.py")

# The cases themselves, on the CPU, so that they still work on the day that there is a GPU.
add_test(NAME gpu_cases_on_cpu
         COMMAND sh -c [[gzip -dc "$("${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2" cpu .)" | "$3" --ignore-times]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/record.py"
                 $<TARGET_FILE:layerscope-worker> $<TARGET_FILE:gpu_replay>)

add_test(NAME gpu_values_on_cpu
         COMMAND sh -c [["${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2" cpu]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/values.py"
                 $<TARGET_FILE:gpu_engine_request>)
