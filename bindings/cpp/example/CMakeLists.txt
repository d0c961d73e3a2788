cmake_minimum_required(VERSION 3.16)
project(distkern_example LANGUAGES CXX)

find_package(distkern 0.1 REQUIRED)

add_executable(with_shared main.cpp)
target_link_libraries(with_shared PRIVATE distkern::shared)

add_executable(with_static main.cpp)
target_link_libraries(with_static PRIVATE distkern::static)
