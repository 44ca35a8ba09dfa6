module {
  func.func @id(%x: i32) -> i32 {
    return %x : i32
  }
}
