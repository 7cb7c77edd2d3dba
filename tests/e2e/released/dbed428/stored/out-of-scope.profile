{
  "format": "systemone-gateway/profile",
  "format_version": 5,
  "created": "2027-01-01T03:30:54Z",
  "rows_sha256": "63e500d2ed810a15c591f8d2c30716a10ff4d078e1adddaa501662814bd7822e",
  "identity": null,
  "state": [
    "text"
  ],
  "stages": null,
  "teacher": null,
  "max_error": 0.2,
  "confidence": 0.95,
  "questions": [
    {
      "id": "team",
      "type": "choice",
      "instructions": null,
      "options": [
        {
          "name": "billing",
          "description": null,
          "structured": false
        },
        {
          "name": "support",
          "description": null,
          "structured": false
        }
      ],
      "policy": {
        "stages": [
          {
            "model": "(head)",
            "escalate_below": 0.0,
            "threshold": 0.0,
            "calibration": null,
            "weights": null,
            "shows_examples": false,
            "is_teacher": false
          }
        ],
        "is_fitted": true,
        "holds_without": [],
        "shape": {
          "forms": [
            "text"
          ],
          "fields": [],
          "allows_others": false,
          "column": "text",
          "sorts_inner_keys": false
        },
        "withheld": [],
        "windowing": null,
        "option_thresholds": []
      },
      "head": {
        "learner": "logistic",
        "encoder": {
          "source": "encoder",
          "revision": null,
          "sha256": "311868e8e2afcbbb74a0283da41244d1eb76168171e8670aa7b39c0aa36b7b47",
          "weights": "safetensors",
          "window": 64,
          "pooling": "mean",
          "prompt": "",
          "lowercase": false
        },
        "settings": {
          "least_similarity": 0.9718837080001831,
          "peak_weight": 0.0
        },
        "arrays": {
          "weights": {
            "dtype": "<f4",
            "shape": [
              2,
              33
            ],
            "data": "xgOxwHFV0j9pc+xAKgR6P7xWFsDlubXA+tFgwbfGzkAs7ZnAL5QawZKiKsF4ge5A3niwQJluJ8C3Rx7AOjh8QVhTVMDD5PTAGZUAQE6/X8FnWsK+X2+FwIrkL8DqYSM+5taiveH9u780vglBRds1QezKvUCxNx5ANEoxQE7hUUHfBq/AxgOxQHFV0r9pc+zAKgR6v7xWFkDlubVA+tFgQbfGzsAs7ZlAL5QaQZKiKkF4ge7A3niwwJluJ0C3Rx5AOjh8wVhTVEDD5PRAGZUAwE6/X0FnWsI+X2+FQIrkL0DqYSO+5taiPeH9uz80vgnBRds1wezKvcCxNx7ANEoxwE7hUcHfBq9A"
          },
          "examples": {
            "dtype": "<f2",
            "shape": [
              98,
              32
            ],
            "data": "uqTaLOSr3jRErBw2AK2bsKYufyedpxsoWC3qrvM1PzSAstUyzK98sC+0yqkmsSm01jFxsMitULSQMh6utqm5LdEhCC0KLLM13a2uNYuvvbBaL/wmqbAjpd4wtrC0NBI0JbMhMZSs2LBntZWuMLEztOowmLDZqbWwGDHRrZEp7zFhHx8h7CH/NTyvMTZtqs+wMzDNpD6uxiYKMO2vWTS5M1uy1zPlrjikCbQIrbuznLSnMcmwS69VsoMw362Qo/UweCn5KW6f0TUMryU2660ZsB0uYSq5sG6pWi4irwo0PDRzsA0yXa7Ssc607ZnzslW03C/6sf2rW7G1M02uTipOMVcpnixSILw0sbAUNlio87AgLamYfa1lJ4ouq63ONP8zCbLSM3mtd6TvtIWoUrOitFkwvLEVrvqz4TLVq9WpgjD/ImgrdCtUNoKx0zXAsSqtFSyPKpGuZJ5nLxSyQDUWNAKvhDDAri2uRrQ1qY+y1bMdLqyxRK+UstUxyqxTLU4xXiU2L3Mp6TUzsV82lK2xsDEuSSpzsAWmbix3sG80oDNtrpsy9K3Qr/C0AakKsli0QTAIsoutwrJrMR6t1iwjMC8hdygOGVs2B7BmNhmrY7DgLNUdyaYZo00pA62sNVk04bBLMeOvzq8utEOga7GstKUySK/6rp6zXy2pr2GpZDABonUs9SVoNU+thDU4q+2xgynxozaqMyb5oe+v6zQENNyxCTR1rTWqj7S9qzGzZrThM9ivKLHls0oxZKqEKjExTSwrKuEhajYJsgk3J61BsYMwSS2ysLIiZS8msCcyaDS7rwYx6bHysGm0Mxl6sEm0OzF5sLitXbDTLuivQhvGL9wsBST0mbk1QLFkNhSvQa8qLVAo+K6ZLOwwm7BAM1IzxrEUNCSvxqq6tDisTrHns6sxL7HPrjS0bTELrtcnLC9HKpAsPZ/lNsev4TW4r8KuJS8tqP+vg50mLXWxKDSTNA+zrTGuqm+wMrXTrO6zz7HLL+Gu76xHsNQxKK0pLP8vaSQZLeGoETY/rtc1P7HsrFct7ie2sDKsKS4Xryo2yjIusQMz9KwTrsa0karEsQC0XSwcsRKwjrE8MtOsKSzpMFkoSisAJ0Q1ya4ONsWxM7FTK8gt7bBkLW0tY68NNE40/7HIMC6wXK/htBCu/7EDtBIy0a+OsIOwBTMqrZsrKDJNGFgqECemNcWukjXssXytizABKIetAJk+LU2seTS7MTKx1TM8rlWpx7StqKezoLROMxawwbFXsg0xh7DMKNMxFy4jJa4dCTa9sMY2D60yr54tACkssAMmHzAVqWU0FzJ1scYyZa+arEy0Sa7Ks2C1cjANsBOwOLDmLhqwFilBMU6c7ymjols1oa0gNv2wbq7nL3QqV42hKvEvgK23NCEyP7O9MeevCqpjtKyv3rKgtLwxCrBosgOzCDEGrmAt2DEYJ8ssoRxiNn2ujjWTrNyx6y0MG5ulKyU5J6OxcjXOMq+xCzIIrQ+u/LTepwCzcLR0Lnyx7aqosmMzN6sBKlkvcSqnKW4jTTahreU1/qwjsOgtciF9rrQqQjDjr5s0QjT+spQxArDaqT6066tStAizfDBOsXKxGLNdMdisZypPL2csbCw3LKQ2ybDSNe+vB624KsGoSbFaLM4sGLA1MyQzLbDtMw+x1a/YtYus2rAVsgUw7LGkr/ux9zDqo6MmUDK6HEUtjygdNfmrmDVFsQyw5ClzqFSkhywfLKmw9DQJNRSyDTHxrjevkrUupQ+yfbSnLw+w4qxKs3IyzqvsJS4ylSxvLbIhojUxsfA1F7IKr0ctmStjsH4pZi7ZsKMxLTJfsWs0NK2Wp2O1CamQsiiy8zFosHCvUrR+MSWuvCx4MQstryopLfU1F7HuNTuwYqzFKNKm+bAEL0MqYLITNPAzdbM5Mxav1K9stdus0LHrsSgxxrHFrrKuTDAuqR4tTDFfKVwmBCwoNqawSjV2sO+tGS9XoXeuzKieJEavFTaSMOiw4jK/rGqra7WBIceyQrTUL5Oxj68xsiUxKawSLacyUSPmLYErmDaasQM2S7CMrLktHyj/rsurSRw/sN01WTPFr9Mw9axqrHC17qGJsFOzfC8WstCwZrLUMKOrByv9L40lqCkfJX82+7EDNkCwZ68NLMamZrH/LV0tcrE7NIAz9rIfNJGuPa9KtGKs6bKGstEvhbDErd2vITETpR0nDzILHMsn2Cx5NsewVTZqsEutJS5yrGmwOioHLUixizVqNISzTzE9q9uuMLQMqQ2y1rOMLgGx3K/mrcUp7aqpK4Qx7C4CKggpsTWzr3U2IK8FsN0twihMsgAq9i2erQc0izQ6suoxh684sOa0y628sQa0uTCqrw+v/7B+MROvTqMuMWqUpSkLJJ42zayfNZmw57ApLjwnZ6Z+K1sjD65MNEsxoLJOMiWvx6xvtDusprJRtY0yWK7CsYyxtzLorPgrZDHbKW8uupYMNtexujXPrb+wVC0oLZGuNKbyJU2xCTVpM3uwSTAbsK6vWLSZqkewM7RIMeGwcq4bs04ysa7JK2EzLynqLe+h4DW9rpA1NbHErcUr8ZggrXws9y8AsUE0SzVqsn8w+64qrUW186hHs/2z3CptsZWupLHrMMupyyzmMpYc+CwMo7M2+7DnNTOwC68AMG8r668vpYsuRrGDNMc0qK+HMbeuGq/PtD6nC7IvsxQvIbIKsFux7C6FrZ0t7DBPLl8mmC3cNQmwpDYfrCawcyxNKBWx7ikbLcmuWTWnMyqzyDCCriuq8rJ5qjuy1LQHLNey8a++svIwcaunKDYwSC8eJrElhTYaspE2HbARrFUv/yG2r6Yp2iwsqkUz1zJVs3Yz86yLnhS16qn3sgK0IS5AsZetk7JiMCytQqmcMJQuMi4woQA1QbBNNWuuGq7LLZ0rTrAsogkoNKodNt0y2LCgMm6tmq9Ltf2k77Lvs64tjLP9rAOz3jGtrNqhDDPQK6EqLKA/NhSxTzZlr4ysxC8mLYivqCykLbqtFjSDM6qywTHsrYCpc7SHrN6zBrMXL1CwJbAFtJoxVrHjKjEwHyYMKXwlUjaurzg2YLIhr3owHymqsQ8qRTCbrfk00zNoskYxna3TrrCz963/sXW0RzBCrzWv/7BRL7evqSgQMT0pXS38KQQ2R7GuNd2wN69+LCgrN7BMqfEuIK+GNYoz5K9+MXKulayrtHeos7EdtL8wu7FyrqCzpTGXrqQkHjHTnYgsTihCNg+xzDVlr0iwIiekJRiw0yuvLo6wfDRwNBqy3jCXsKytzLQxp3Ox1bPJL/uwurAksYMxBKqRKasznibeLWAqmDWQsd01d68jsAgtjZ7MsEcpyC2tsbkz/TNmsQQ0EK7irbi0H632s/yy2TD1sQCs0rAjMnytSSwUMnIhbSMjJ2w2ra9mNiKqabAFLcKjBagrKqUotK+vMyg01LHDM4yvtKwqtE6l+LEHs3AzP7DLsf60ti/HqlSRZS7ZHmIttSfLNcewcDbWrNuu2SxmITqyMypILnOwsDRtNIaywjFSr2ywHbT9pE+ybLQcMIqx/6xasEwwdq44KswxIZ8fLfkoTTb2sW013rB3rxcogCnZshwtHS6zsmM1ITSIsoYxr65Grf2ymqwssXizVzAtsU+u9LB5Mcillip+MbikVyevnk82Kq5iNuGtP7IdLlUmrq24KZ4rwbB/NWw0TLEJM12vfq+1s96qarL5sysx/68JrpexXDAiru+lci8+KZwmK6C/NautgTXUpZKxZS5zJf2utB5BMCCt3TR2MxezpzEEr9kSMbQYqWu04LSMMHmyV60+sr8xyKu9qKoyTyeCLPKnDzUOr6w1Va+IrhEsZ6iMrgstYS9Brcc0HjRUslIzha8ssLy0x5S+slm16S7zsButGbKQMg+rMB7TMiUuNiyDId80z64ENjSx4a5KLDcpCbFILZAvmq6nM9U07bGZMUqvna1jtRep7LIRtF0vUrMOrnKxKzGjq8orsDLYJq8qpyQCNpOxxTX9sQyvuS2KKy2vRyxZL0uyMjQ+NOSwETFNsLms27IErJ2yxLTYLZCyjauZsRUxd6ubLXgzWSlcLB8seDZKrqU1WrFYqEIss5g8sBQnZS1asNYzNTRVsPoxta6esAC1fak4s3Cziy8vtCmwo7GfMdWlbC+fMN8sHCvDJQQ2fLIWNtWufa3CLssqebFmK4ktJq6ZNP4y2rIcMxWt6KQStfWsxLJMs8YuDbGRrAazRjHDrC2o3jC5KKosEReCNbaw5zWbr5KsUy5npeitwicFLH6wrDVPNHOydzIfrLuw0rMGqUW0urSfL6+x/619sA8xNqzKK7owECvgKo6oNTbjrvU1vK+JsSUsOSqdpBgs9SWhsVw09DORsZgzja8Xr3m0mKh7sg60hjJbrzOtWbPaMDWw9Ct7L58ojCzsJno2G7GmNSGwPbE8LCcsorDNJ7otMbGtNCg0TLLTLiOumK1dtDaszbH0s1Ix2rDerr6xfDJGq/goMDIRKucvniv2NSqxpzVjsR6sAiqHmjKwYC50K7mxHTXNM8+yJzGcrKyt/LR/qguyMrTkLbqxTa13sYQxJKv1K3UxKyq5JzEtGTbfrmI1OaZnsags8CoRrNseHSg/sLo0AzIWsXsw8K7kpme10KtatNq0FC94scWubbKkMmypSSx3M+4q/CqhKjE27bAtNsGu2q0NKrilQrHDKYQmw65qMz40frAnM6qwaa9stVSg0rH9s6owqrA6sM+xcDFSqCUltzIULUsnFSt4Nnaw4jVurjCq2yvXnbKrX5JkJ5WvhzbhMWWxpTBprxak/7TSpI+ylrRXKR6ykq9jspcwGaqEIxoyfhscJw+kBjW3r0Y1u7BOsc0q8yqfrN4t7TA2sOg08jOZsjAxeLAsrZS0FqrtsYK0qy9Xseqse7J4M9moc51bNAaq+i3sKRQ1XrDCNc2szq+zK5KevaxkJUsvJq8GNUg0mrFwMuCuJ7H4tHelB7P2tHkxerBOrZWxCjM0rdQmmjAVKI8m8CbjNdKyRjZEsG+u1yzwKLmxCC0wMAGwdjTeM3Wx+TIzscyuB7PnpsSxi7TmMJOwiK4xsdUwH64sJIMx9CxcK0MpGTa5sBc2662jsWQpmCuDrz0rFC7bsKwzqTPNsuoxnaxWqUS1I6yusWq02i9EsO2uB7MIMzyrwiuZL60p6SiwIbw1766NNbmxiKwtLoqYHa1YKjgstLCWNEY0Z7DDMvysg63ztFOkXbQwtK8tMLNurDOySS+1rLotwDPcm0Qt1Se4NV+xvDWns8ytLy1bLEiw8yyqLQ2zczW0MxiyHTGwreeoj7LhrAOyRLTPLX2w06zFsYgyV6+HLeUwn6I4MLAiYDVusd41v7CCrXYtxyxoriIq9Sy3sOo0iTTesXMyx6wkr3C0IapNtGKzfi2SsdqtNrK3MEGucS2JMY0pji51LDA2iK7uNZ2tK66VLGmnMrAoKfMqGLBMNBQ01LLXMa6tk69EtZ2scbQ4tM8uFrKqrGyvjC5JpcAssDIoLfmdGBBuNgix9jW7r86syCseF5mwJSmrLOOvwjSEMx2xZDI+sCavSrTRJqWxpLQTLyiyr65fsgQwsKmLKYszlCCbKgArYjaOsLk1UayQscAp0SwRrZMk0igWsmgzKTWssPAxqq27rEG1lKDMsR6zADKCsXeu/rPLMS6rQSc5Lvso5C5+Kpc1oK2hNTqyAq3kK9UU36zkLokjPrGFNH001bEZMySuN6/UtJurdbRStEAwRrBUq/qxTTAbrgAuojCaJdMtJChbNWCxwDVaptuyFC13KCqrNyWRKuGw2DRXNPawTDOErZGt2LSCrVWy07RqMYWwMbDzseIxyakmKNcv+ymEKk+o2zUasJw1arBBslgueC0FsDkcQS4GsuUzsTQfsU4waK2Prh+0I6uNsmy0si4xsdKpJLEYNA6u7SvmMmIkNyzoJbU2OK/sNR6yJa7LLjgsU7DtqFQwebBXNI0zd7AcMDWtNK7XtJasPLNXswwwcLKCsLOwHTHpqy0wAjHPKuktmijhNZetvTUAsxCmFS79qO6sqi0dLV6yDzQeNA2zNjI6rJatLrVAqa6z5LN/LUCyq6v9sH8t9K1wMP4xySZBKq8gEjbIsHE1CbH7sBUv+ibrsDOofDJhsHw0ejNtsU0x16morwy1sqvIr2u0ETGwsSmsqLG3Mtus5igWMa8uxCzhKz01gbDyNWywN7CZK+gkCrKNLEQv260aMzI0t7PEMgKwXq6ttWWu3rBOslMy9bBDryexHTLqrBsn3jBxF/YrMymmNbSxxjYbrLqvGS/JKVuw+R4OMOawSzS7M72wGDKUsDauY7RYqRSwYrS0MWewbq8EtMYw0K1cF+Yw1ShpLaAp3jVDrro1162RsBgqXCQlsKwrlC+trs40zTQMtDgwC7D0rgi1DazRsX60Hy9YsFmuDbGFMHiqrpgPM+GfNCu8Jjg1LrAeNiGvxq7tLKSWTq2ymg4uLa8kNdkxG7FGMxCtJa9+tYKnZK8XtCoxLLHusKS0ljLaqWksdjG6JBkrjKjINASwtTV8rXqwqy1VJqSpYSyYL2CuBDZzM0qzCjHPsL+tvrRqrEKvmbN2MMGwgK2XtPszC63dqZ0x/yhKLIskxDXRr3s2Cq1dsJQpqiq+rH4dzzB5r000+jQfsHUwQbEUsly0OCbJriG0bDH9sTqxpLMmMT+uZyVTLicszSknJbU2t7AlNYCxKLCeLtomX7HBKs0uDrBjNMAxDLNRMhyvxqyltJGr17EYtEMwGbKprrOwgzGEqK4rljPOJy0jhKD+NduvADYCsFGx5S8YLK6wUSDsL3CxojOhNHawqDDLrT+vNrTVrSKzt7PNLfCy/q53rpsxDKzALDo0bSQnK2krNjb9rik2Qq9+rekt6Bjqr3SrXizcr7M0qDQusR8w5KwYsUy1IhausWO0EDFMsZ6uC7H7MXyuPywXMHilIyj1GmI1brA4Ntqth7G5LYAr3q26KqEworDSNXY07LFrMmCwDK7Msu6rUbAntKgyvK8DsOWzvS6erTmptC4uKRQpJyqwNZit2zUZrQCwyS3XG3+vgaHvLKuvHzU7MSWwMjNzsK+u6rQNqtazUrXXMOOx0a5AsPgvdqzPLjszuCcLITgqGzb3rws28Kf+sFswOiqdrLoqcSsjsCQ0OzLSsYwxR7Coq++0WaqTszS0ui7wsS+x6rLPMnGkhCiBMqqlfColKrQ1ZrAWNvattq6WLLUrV60SIuItnbCONKI0Y69jMWqu5bCutOSon7NNtMQsHrLurUGyjTLtqwYlCjMSK8ssb5XVNSqw5TWtrPSwEC4DJYyvaSvoLfKwaTVsNFOyzTDuryunjbTMjvay97KqLkCzeKO5s6Qxvqy/qNgv8SzRKG6m1TWHrq01i7Ggr4wuOyeMsJohEzHOrak0fjTTshQwfq/Drb20MqlXsZi0hTDJsGitPrLpMQGuFin+MYSnSiprLbk2LqwUNeqwdbA8LKWncK5kKSolLbA1NeIzGbOBMQWvV68YtbCr2bDqs/8x1K6ErxSyhDISqm0mjzHdnQQv3Cw2NhGuzTWqspSt3SpFHnGt0yopLxixtzN+M6SxJzEasKav9rSRqqOxD7S9MCKy2LBJsWMyMKxWL2gxRiodKAIoVjYSry42QbF3ruYt/B04q10odC23qRk12TKFsw8y9q29qUG0Pawmsgi1/jB2sCOxerKOMHetUBmCMFcoEjBCJ3g1MbDhNZ+v/q9+LYimcqriHikr7bDGNBQ1a7HXMASs6K0rtJqma7MstcIwirDGrMqyBjJ9r90i2jAQKCIn4SqRNVStUjYBsUesvC3KLUWt4SpCLXGtlDOzMo+y1TI0rgmptbT6rOmzF7QPMv+wHLI8s5cyZrAfLPgu1ivPLQAvCTVHsK01obCirMwrDCi7sDou5Sppscw0uDQ7syAy56rPrfK01qvHsl+07C50sdKrsLLUMLWtRCr1MCCgZi39pB82aa5HNROuxbDsLdElgq8xqR8wc6zCNDo00bBlMcOu6697tReqpLGHs8EwerArrqGzVzMgrW2khDLdKoAwECsbNret2jWWsmSshC0QpuuvgCiiLTmwlzMsNPazHTMhq8CtKrVcrbSymbOFLtexZ60qsQ8wj62PL0EwQiYhLoAmGjUasIY1rK4lsAYuECrPsAykHjBMsK80ZDOWr9gzaauhr8y00Kkbsqu0SDJ+sdiwKLPxMqqttijOL6Et2iSpqV41bLGsNksg6LCfLyUmway/JQ0ul603NII0yLE2Mz+w2a+AtFOdG7KNtJMwILAArbiyQjJusL2oOy0="
          },
          "labels": {
            "dtype": "u1",
            "shape": [
              98
            ],
            "data": "AQABAAEAAQEBAQEAAQABAQEBAQAAAQABAQAAAAEBAAEBAQEBAAAAAAEAAAEBAAAAAAEAAQAAAQABAAAAAQAAAAAAAQABAAAAAAABAAEBAQAAAAEBAQABAAAAAQABAAAAAQE="
          },
          "scope": {
            "dtype": "<f4",
            "shape": [
              1,
              33
            ],
            "data": "IHswQFusLr93Org7sAeNv9ZExT/kL0S/sNH5vvJiBz8lgZQ/GZvmvo5IK0AEQ3I/WJ9FPmPOOsBdDSBAgA9RwNvk6L9Ef5E+OV4IQKzUG8B1LCg/znyWPz5zQr+Qs+I/6WEtvzS4IMDOYCq/BZ2XvzvICMDA8a8/wcURvvF7E0B4tbi+"
          }
        },
        "texts": null,
        "checks_passages": true,
        "text_fields": null,
        "features": [],
        "reads_tokens": false,
        "adapter": {},
        "first": null,
        "escalate_below": 0.0
      },
      "shows_nearest": false,
      "renamed": {},
      "rows": {
        "rows": 196,
        "bins": "/////////////zP////////v////////////////////iv8Y/////////////2n//////6z//////////2D//93///8J////V/+t//////////////81/////07//////1b////////kRv+w////u/8K////////GP///////xT///8w////////kP9nrv////////90////////////lf+L/////5b//////////2Z61//g/////yj//3r/////H/////9S//9J/9L////F/xXA////////////pEyb////////////////F///////////////KP///////0X/////////////sv///5j//////wLU4v//////////lf//Tv///////////////3r/////5P////////9y//////9R//8D//8V////d////////////8X///////+S//////+1/2T/Rf9v/////xP//////////4j///////////////////////////////////////////89////S////5X//8r//////////6L///////+g/////////5f/////////////////////S1T/jP+S///4/////6j/////mf//vf//////Mv////9j////////////////Df///2L/TP///////x2b/////////////////5r///////8z/37////////////u2//////j/////////47/uHH//4X///////////////////////////////+a//88///Ecp///////////////3r/TP////////8IXf//dv//5v///////////1j//////wL//0n/68r/////////////////////Tf8x/////////////////////23//////////////////2z/////2//////K//////+D/0Jw/8b/////////w////6f//////////////////////8r//////z///////0r////c//////////8o////Zf///////6n/////0ND//y7I///////e//+F//8f////////////////////Of////95NP///zz/////////////////////////////////////////Phb//////4X//////////////wT/////////av//////gf////84////mf/////W////VmL///////+9////////////////////////rGn///////+U//////////9mBvH///////+H/////2j//////////+//d/9TDP//////////Yf//PP///////////////////w=="
      },
      "evidence": {
        "rows": 300,
        "messages": 300,
        "random_rows": null,
        "options_without_rows": [],
        "fitting_rows": 150,
        "compared_on_rows": 98,
        "methods": {
          "head": {
            "accuracy": 0.9489795918367347,
            "log_loss": 0.1295837161041598,
            "calibration_error": 0.01053741394529303,
            "micro_f1": null
          }
        },
        "learners": {
          "logistic": {
            "accuracy": 0.9489795918367347,
            "log_loss": 0.1295837161041598,
            "calibration_error": 0.01053741394529303,
            "micro_f1": null
          }
        },
        "passed_to_encoder": null,
        "tuning_may_help": false,
        "out_of_scope_rows": 104,
        "without_profile": null,
        "out_of_fold": null,
        "withheld_messages": 0,
        "withheld_rows": 0,
        "certifying_rows": 150,
        "certifying_rows_unread": 0,
        "certifying_messages": 150,
        "trial": {
          "accepted": 97,
          "errors": 6,
          "passed": true
        },
        "trial_on_messages": {
          "accepted": 97,
          "errors": 6,
          "passed": true
        },
        "option_bounds": [],
        "options": [
          {
            "name": "billing",
            "rows": 53,
            "automated": 51,
            "missed": 0,
            "answered": 56,
            "right": 51
          },
          {
            "name": "support",
            "rows": 45,
            "automated": 40,
            "missed": 0,
            "answered": 41,
            "right": 40
          }
        ],
        "unseen": {
          "accuracy": 0.9897959183673469,
          "log_loss": 0.0353246804381741,
          "calibration_error": 0.019062524565925894,
          "micro_f1": null
        },
        "automated": 0.6466666666666666,
        "rows_needed": null,
        "mix": [
          0.566667,
          0.433333
        ],
        "stages": [],
        "cost": null,
        "cost_in_seconds": false
      }
    }
  ],
  "sha256": "8aaa1dff86790b0f9e37a3899ad3eddd4c6ba2140b0663b24a729cd0a68e28c4"
}
