cmake_minimum_required(VERSION 4.4)
project(lanefold_examples C CXX)

find_package(lanefold REQUIRED)
foreach(name kernel accumulator operator)
  add_executable(${name} cpp/${name}.cpp)
  target_link_libraries(${name} lanefold::static)
endforeach()
add_executable(depths c/depths.c)
target_link_libraries(depths lanefold::lanefold)

lanefold_add_plugin(precise precise/precise.toml)
