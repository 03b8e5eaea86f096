// One thread per block, no shared memory, 4,224 floats of "registers".
#include <cstdint>
__global__ void mm(float* C,const float* A,const float* B,int M,int N,int K){
  int m0=blockIdx.y*64,n0=blockIdx.x*64,mm=min(64,M-m0),nn=min(64,N-n0); float acc[64][64]={},a[64],b[64];
  for(int p=0;p<K;p++){ for(int i=0;i<mm;i++)a[i]=A[(m0+i)*K+p]; for(int j=0;j<nn;j++)b[j]=B[(n0+j)*K+p];
    for(int i=0;i<mm;i++)for(int j=0;j<nn;j++)acc[i][j]+=a[i]*b[j]; }
  for(int i=0;i<mm;i++)for(int j=0;j<nn;j++)C[(m0+i)*N+n0+j]=acc[i][j];
}
void matmul(float* out,const float* x,const float* weight,int64_t m,int64_t n,int64_t k,cudaStream_t s){ mm<<<dim3((n+63)/64,(m+63)/64),1,0,s>>>(out,x,weight,m,n,k);}
