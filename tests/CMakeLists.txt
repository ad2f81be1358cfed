find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)

foreach(name IN ITEMS test_device custom_operators)
    add_library(${name} MODULE libraries/${name}.cpp)
    target_link_libraries(${name} PRIVATE LibTorch::LibTorch)
endforeach()
