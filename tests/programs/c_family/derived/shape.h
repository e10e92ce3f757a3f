struct Shape { int id = 1; virtual int size() { return 0; } };
int area(Shape &shape);
void other_file();
void undescribed();
