find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)

foreach(name IN ITEMS test_device custom_operators stub_cuda)
    add_library(${name} MODULE libraries/${name}.cpp)
    target_link_libraries(${name} PRIVATE LibTorch::LibTorch)
endforeach()

add_library(stub_driver MODULE libraries/stub_driver.cpp)
set_target_properties(stub_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                             LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stub")

add_executable(plain_forward benchmark/plain_forward.cpp)
target_link_libraries(plain_forward PRIVATE LibTorch::LibTorch)

add_library(card_samples STATIC cards/samples.cpp)
target_link_libraries(card_samples PUBLIC layerscope_analysis nlohmann_json::nlohmann_json)
add_executable(fit_cards cards/fit_cards.cpp)
target_link_libraries(fit_cards PRIVATE card_samples)

# LAYERSCOPE_PYTHON, or else the Python that came with LibTorch, writes the model files.
add_test(NAME fixtures
         COMMAND sh -c [[exec "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2"]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/make_fixtures.py"
                 "${CMAKE_CURRENT_BINARY_DIR}/fixtures")
set_tests_properties(fixtures PROPERTIES FIXTURES_SETUP models)

# Built with the tests, so that it cannot rot. `./run fuzz` links it to libFuzzer.
add_library(fuzz_target OBJECT fuzz/fuzz_formats.cpp fuzz/fuzz_recordings.cpp)

add_compile_options(-O0) # what follows only drives the product, and builds in half the time

add_library(test_support STATIC support/command_line.cpp support/files.cpp support/logs.cpp support/profiling.cpp
                                support/recorded_script.cpp)
target_compile_definitions(test_support PUBLIC FIXTURE_DIR="${CMAKE_CURRENT_BINARY_DIR}/fixtures"
                                               DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                               LIBRARY_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_link_libraries(test_support PUBLIC layerscope_workspace Qt6::Test)
target_precompile_headers(test_support PRIVATE <QtCore> <QTest>)

# Qt Test exits with 0 after a QSKIP, which ctest would call a pass. This matches its last line, unless a case failed.
set(some_case_skipped "Totals: [0-9]+ passed, 0 failed, [1-9][0-9]* skipped")

function(layerscope_test source)
    get_filename_component(name "${source}" NAME_WE)
    qt_generate_moc(${source} moc/${name}.moc) # AUTOMOC would compile one more file for each test
    add_executable(${name} ${source} moc/${name}.moc)
    target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/moc")
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    if(source MATCHES "^ui/")
        target_precompile_headers(${name} REUSE_FROM window_support)
    elseif(NOT "LibTorch::LibTorch" IN_LIST ARGN)
        target_precompile_headers(${name} REUSE_FROM test_support)
    endif()
    add_dependencies(${name} programs test_device custom_operators stub_cuda stub_driver)
    if(name MATCHES "^test_hosts")
        add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cluster" $<TARGET_FILE:${name}>)
        # Each looks for the processes that have been left behind, and would find the other's.
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK cluster)
    else()
        add_test(NAME ${name} COMMAND ${name})
    endif()
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED models SKIP_REGULAR_EXPRESSION "${some_case_skipped}"
                                            ENVIRONMENT "QT_QPA_PLATFORM=offscreen;LC_ALL=C.UTF-8;XDG_DATA_HOME=${CMAKE_CURRENT_BINARY_DIR}/data;RC_PARAMS=seed=1 max_success=300")
endfunction()

layerscope_test(core/test_inputs.cpp rapidcheck)
layerscope_test(core/test_formats.cpp)
layerscope_test(core/test_checkpoints.cpp)
layerscope_test(core/test_hostile_files.cpp rapidcheck)
layerscope_test(core/test_cost_rules.cpp)
layerscope_test(core/test_roll_up.cpp)
layerscope_test(core/test_report.cpp)
layerscope_test(core/test_charts.cpp)
layerscope_test(core/test_counts.cpp)
layerscope_test(core/test_running.cpp)
layerscope_test(core/test_failures.cpp)
layerscope_test(core/test_reference.cpp)
layerscope_test(core/test_training.cpp)
layerscope_test(core/test_training_peak.cpp)
layerscope_test(core/test_logs.cpp rapidcheck)
layerscope_test(core/test_log_kinds.cpp)
layerscope_test(core/test_trainer_logs.cpp)
layerscope_test(core/test_growth.cpp)
layerscope_test(core/test_engine.cpp layerscope_engine LibTorch::LibTorch)
target_compile_definitions(test_engine PRIVATE QT_NO_KEYWORDS) # LibTorch has a method called `slots`
layerscope_test(core/test_comparison.cpp)
layerscope_test(core/test_allocator.cpp)
layerscope_test(core/test_workspace.cpp)
layerscope_test(core/test_settings.cpp)
layerscope_test(core/test_script_analysis.cpp)
layerscope_test(core/test_blame.cpp)
layerscope_test(app/test_building.cpp)
layerscope_test(app/test_everyday_models.cpp)
layerscope_test(app/test_detectors.cpp)
layerscope_test(app/test_graph.cpp)
layerscope_test(app/test_outputs.cpp)
layerscope_test(app/test_protocol.cpp)
layerscope_test(app/test_cli.cpp)
layerscope_test(app/test_unused_options.cpp)
layerscope_test(app/test_forecast.cpp)
layerscope_test(app/test_time_forecast.cpp)
layerscope_test(app/test_traces.cpp)
layerscope_test(app/test_snapshots.cpp)
layerscope_test(app/test_saved_runs.cpp rapidcheck)

layerscope_test(app/test_recorded_loops.cpp)
layerscope_test(app/test_recorded_training.cpp)
layerscope_test(app/test_recorded_accelerator.cpp)
layerscope_test(app/test_recording_harm.cpp)
layerscope_test(app/test_recording_files.cpp)
layerscope_test(app/test_recorded_values.cpp)
layerscope_test(app/test_recorded_causes.cpp)
layerscope_test(app/test_verify.cpp)
layerscope_test(app/test_tune.cpp)

layerscope_test(app/test_findings.cpp)
layerscope_test(app/test_script_forecast.cpp)
layerscope_test(app/test_both_engines.cpp)
layerscope_test(app/test_python_engine.cpp)
layerscope_test(app/test_pytorch_versions.cpp)
layerscope_test(app/test_cuda_path.cpp)
layerscope_test(app/test_hosts.cpp)
add_test(NAME python_package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/python/run")
add_test(NAME live_modules COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/python/run" tests/live)
set_tests_properties(live_modules PROPERTIES COST 200 ENVIRONMENT
                     "LAYERSCOPE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};LAYERSCOPE_TEST_DEVICE=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtest_device.so")
add_test(NAME installer COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/installer/test_installer.py")
add_test(NAME manual_links COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/manual/test_links.py")
add_test(NAME manual_examples
         COMMAND sh -c [[exec "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2"]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/manual/test_examples.py"
                 "${PROJECT_BINARY_DIR}")
set_tests_properties(manual_examples PROPERTIES SKIP_RETURN_CODE 77 COST 150)

# The collector, the helper and the Python engine on the oldest PyTorch and Python that they support, and on the newest
# PyTorch. The test `age`_pytorch installs it, and `age`_pytorch_NAME is test_NAME on it.
function(test_on_other_pytorch age install versions)
    add_test(NAME ${age}_pytorch COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/other_pytorch" ${install} sh -c
                                         [["$LAYERSCOPE_SCRIPT_PYTHON" -c "import torch; print(torch.__version__)"]])
    set_tests_properties(${age}_pytorch PROPERTIES FIXTURES_SETUP ${age} SKIP_RETURN_CODE 77 COST 1000)
    foreach(name IN ITEMS pytorch_versions recorded_loops recorded_training recording_harm)
        add_test(NAME ${age}_pytorch_${name}
                 COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/other_pytorch" ${versions} $<TARGET_FILE:test_${name}>)
        set_tests_properties(${age}_pytorch_${name} PROPERTIES FIXTURES_REQUIRED "models;${age}" SKIP_RETURN_CODE 77
                             SKIP_REGULAR_EXPRESSION "${some_case_skipped}"
                             ENVIRONMENT "LC_ALL=C.UTF-8;XDG_DATA_HOME=${CMAKE_CURRENT_BINARY_DIR}/data")
    endforeach()
    add_test(NAME ${age}_pytorch_live_modules
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/other_pytorch" ${versions} "${CMAKE_CURRENT_SOURCE_DIR}/python/run"
                     tests/live/test_calls.py tests/live/test_harmlessness.py)
    set_tests_properties(${age}_pytorch_live_modules PROPERTIES FIXTURES_REQUIRED ${age} SKIP_RETURN_CODE 77
                         ENVIRONMENT "LAYERSCOPE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()
test_on_other_pytorch(oldest "2.4;3.9" "2.4;3.9")
test_on_other_pytorch(newest upgrade newest)

add_library(window_support STATIC support/window_driver.cpp)
target_link_libraries(window_support PUBLIC test_support layerscope_ui)
target_precompile_headers(window_support PRIVATE <QtWidgets> <QTest> <qcustomplot.h>)
layerscope_test(ui/test_window.cpp window_support)
layerscope_test(ui/test_cards_window.cpp window_support)
layerscope_test(ui/test_compare_page.cpp window_support)
layerscope_test(ui/test_file_page.cpp window_support)
layerscope_test(ui/test_basic_jobs.cpp window_support)
layerscope_test(ui/test_gpus_page.cpp window_support)
layerscope_test(ui/test_graph_view.cpp window_support)
layerscope_test(ui/test_hosts_window.cpp window_support)
layerscope_test(ui/test_layers_page.cpp window_support)
layerscope_test(ui/test_memory_page.cpp window_support)
layerscope_test(ui/test_recordings.cpp window_support)
layerscope_test(ui/test_script_page.cpp window_support)
layerscope_test(ui/test_script_forecast_window.cpp window_support)
layerscope_test(ui/test_shell.cpp window_support)
layerscope_test(ui/test_source_bar.cpp window_support)
layerscope_test(ui/test_values_window.cpp window_support)
layerscope_test(ui/test_tuning_window.cpp window_support)

layerscope_test(app/test_language.cpp)
layerscope_test(app/test_targets.cpp)
layerscope_test(ui/test_language_window.cpp window_support)
add_test(NAME language_files
         COMMAND sh -c [[exec "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2"]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/language/make_files.py"
                 "${CMAKE_CURRENT_BINARY_DIR}/language")
set_tests_properties(language_files PROPERTIES FIXTURES_SETUP language)
set_tests_properties(test_language test_language_window test_targets PROPERTIES FIXTURES_REQUIRED "models;language")

layerscope_test(app/test_todays_models.cpp)
add_test(NAME todays_files
         COMMAND sh -c [[exec "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2"]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/language/todays_models.py"
                 "${CMAKE_CURRENT_BINARY_DIR}/todays")
set_tests_properties(todays_files PROPERTIES FIXTURES_SETUP todays)
set_tests_properties(test_todays_models PROPERTIES FIXTURES_REQUIRED "models;todays" COST 150)

layerscope_test(cards/test_constants.cpp card_samples)
add_test(NAME graphs_to_fit
         COMMAND sh -c [[exec "${LAYERSCOPE_PYTHON:-$("$0" python)}" -B "$1" "$2"]]
                 "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" "${CMAKE_CURRENT_SOURCE_DIR}/cards/test_graphs.py"
                 $<TARGET_FILE:layerscope-worker>)

# The longest start first, so that none is left to run alone at the end.
set_tests_properties(test_language test_hosts test_both_engines test_reference test_building PROPERTIES COST 200)

foreach(source IN ITEMS benchmark/window_probe.cpp screenshots/screenshots.cpp)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE window_support)
    target_precompile_headers(${name} REUSE_FROM window_support)
endforeach()
